/* An output file that appears whole or not at all. */
#ifndef FAROUT_BASE_OUTPUT_H
#define FAROUT_BASE_OUTPUT_H

#include "base/error.h"

#include <stdbool.h>

struct output;

/* Fails now if `path` could not be written later. Until the commit, what is at `path` stays as it
 * is; a device or a pipe, which cannot be replaced, is written directly. */
farout_status farout_output_open(const char *path, struct output **output, farout_error *error);

FILE *farout_output_stream(const struct output *output);

/* Does all of a commit that a full disk can fail, so that several files can appear together. After
 * a failure, only close the output. */
farout_status farout_output_finish(struct output *output, farout_error *error);

/* Finishes the file if need be, and gives it its name. Call it at most once. */
farout_status farout_output_commit(struct output *output, farout_error *error);

/* Discards the file unless it was committed. Accepts NULL. */
void farout_output_close(struct output *output);

/* Whether committing both would put one file in place of the other. */
bool farout_output_same(const struct output *a, const struct output *b);

#endif
