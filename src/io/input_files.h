/* The files that an input stands for. */
#ifndef FAROUT_IO_INPUT_FILES_H
#define FAROUT_IO_INPUT_FILES_H

#include "io/output.h"
#include "job/job.h"

/* The order of the names in a folder. ORDER_NUMERIC puts part.2 before part.10. */
enum file_order { ORDER_NUMERIC, ORDER_OF_BYTES };

static inline enum file_order file_order_of(const struct job *job)
{
    return job->legacy_defaults ? ORDER_OF_BYTES : ORDER_NUMERIC;
}

/* The input's paths with each folder replaced by the files under it, in order of name. Free the
 * list whether or not this succeeds. */
farout_status farout_input_list(const farout_input *input, enum file_order order,
                                struct texts *files, farout_error *error);

/* Whether `path` is one of the input's files, under any name, or lies in one of its folders. */
bool farout_input_contains(const farout_input *input, const char *path);

/* Whether `path` is part of the input, the reference or the checkpoint, or is the file of --names.
 */
bool farout_run_reads(const farout_input *input, const farout_options *options, const char *path);

/* Calls farout_output_open, unless the run reads `path`. */
farout_status farout_open_for_run(const farout_input *input, const farout_options *options,
                                  const char *path, struct output **output, farout_error *error);

#endif
