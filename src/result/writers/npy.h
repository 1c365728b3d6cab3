/* The header of an NPY file. */
#ifndef FAROUT_RESULT_WRITERS_NPY_H
#define FAROUT_RESULT_WRITERS_NPY_H

#include "base/text/sink.h"

/* Writes the header's dictionary. It is called twice, and must write the same. */
typedef void npy_description_fn(struct sink *sink, const void *context);

void farout_put_npy_header(struct sink *sink, npy_description_fn *describe, const void *context);

/* A field's name, without the quotes around it. */
void farout_put_npy_name(struct sink *sink, const char *name);

#endif
