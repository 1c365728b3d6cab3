/* A caller's Arrow stream, read once into a temporary file. --emit reads its input several times,
 * and a query that is run again may give other rows, or the same in another order. */
#ifndef FAROUT_RESULT_EMIT_ARROW_COPY_H
#define FAROUT_RESULT_EMIT_ARROW_COPY_H

#include "base/error.h"

struct arrow_copy;

/* Reads the input's stream to its end. Free the copy whether or not this succeeds. */
farout_status farout_arrow_copy_new(const farout_input *input, const farout_options *options,
                                    struct arrow_copy **copy, farout_error *error);

/* Opens a stream of the copy that is its context. Its batches are mapped, a slice at a time. */
farout_arrow_fn farout_arrow_copy_open;

/* Accepts NULL. */
void farout_arrow_copy_free(struct arrow_copy *copy);

#endif
