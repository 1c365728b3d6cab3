/* An output file that appears whole or not at all. */
#ifndef FAROUT_IO_OUTPUT_H
#define FAROUT_IO_OUTPUT_H

#include "base/error.h"

#include <stdbool.h>

struct output;

/* Fails now if `path` could not be written later. Until the commit, what is at `path` stays as it
 * is; a device or a pipe, which cannot be replaced, is written directly. */
farout_status farout_output_open(const char *path, struct output **output, farout_error *error);

/* Whether it is a name such as /dev/stdout, whose file is appended to and never replaced. */
bool farout_names_descriptor(const char *path);

FILE *farout_output_stream(const struct output *output);

/* Writes the file to the disk, and gives it its name. Afterwards, only close the output. */
farout_status farout_output_commit(struct output *output, farout_error *error);

/* The same for several files, of which none appears until all are whole. It skips any NULL. */
farout_status farout_output_commit_all(struct output *const *outputs, size_t count,
                                       farout_error *error);

/* Discards the file unless it was committed. Accepts NULL. */
void farout_output_close(struct output *output);

/* Whether the commit would replace the file that is open as `file`. */
bool farout_output_replaces(const struct output *output, int file);

/* Whether committing both would put one file in place of the other. */
bool farout_output_same(const struct output *a, const struct output *b);

#endif
