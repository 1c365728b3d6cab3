/* The files that an input stands for. */
#ifndef FAROUT_IO_INPUT_FILES_H
#define FAROUT_IO_INPUT_FILES_H

#include "io/folder.h"
#include "io/output.h"

/* Adds the path to `files`, or if it is a folder the files under it, a table's log among them. */
farout_status farout_path_list(const char *path, enum file_order order, struct texts *files,
                               farout_error *error);

/* Whether `path` is one of the input's files, under any name, or lies in one of its folders. */
bool farout_input_contains(const farout_input *input, const char *path);

/* Whether `path` is part of the input, the reference or the checkpoint, or is the file of
 * --names. */
bool farout_run_reads(const farout_input *input, const farout_options *options, const char *path);

/* Calls farout_output_open, unless the run reads `path`. */
farout_status farout_open_for_run(const farout_input *input, const farout_options *options,
                                  const char *path, struct output **output, farout_error *error);

#endif
