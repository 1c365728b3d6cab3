/* The inside of a result, and the ways of writing one that the command needs. */
#ifndef FAROUT_REPORT_RESULT_H
#define FAROUT_REPORT_RESULT_H

#include "base/job.h"
#include "base/output.h"
#include "report/writer.h"

enum { RANKED_FIELDS = 3 }; /* rank, row and score, which come before the ids */

struct farout_result {
    struct job job;      /* kept for its budget */
    farout_input *input; /* a copy, only to tell which files must not be replaced */
    struct ranking *ranking;
    struct ids *ids;
    struct field *fields; /* the ids' names are owned */
    size_t width;
    bool raw_text;
    char *stats;
};

/* farout_result_print with progress and cancellation. `name` is for messages. */
farout_status farout_result_write(const farout_result *result, const struct writer *writer,
                                  FILE *stream, const char *name, const struct callbacks *callbacks,
                                  farout_error *error);

/* farout_output_open, unless `path` is part of `input`. */
farout_status farout_open_apart(const farout_input *input, const char *path, struct output **output,
                                farout_error *error);

#endif
