/* What the command line needs beyond farout.h, and the only header of src/ that it includes: the
 * option table, statuses with messages, the clock, the collectives that MPI supplies, and these
 * functions. */
#ifndef FAROUT_COMMANDS_COMMANDS_H
#define FAROUT_COMMANDS_COMMANDS_H

#include "base/comm.h"
#include "base/error.h"
#include "base/monitor.h"
#include "base/numbers.h"
#include "job/option_table.h"

/* A file that the command line names for writing. */
struct named_output {
    const char *path;       /* NULL if it was not given */
    const char *next_input; /* an input that directly follows it, as after a wildcard; or NULL */
};

/* One command, and where its outputs go. */
struct request {
    unsigned command; /* IN_DETECT or the like */
    farout_input *input;
    farout_options *options;
    struct named_output output, stats, report;
    const char *output_format; /* may be NULL */
    bool overwrite;

    FILE *stream;                  /* standard output, which stands in for `output` */
    void (*before_writing)(void);  /* lets the caller take its progress line off the terminal */
    bool (*reader_has_left)(void); /* if so, a failed write to `stream` is no error */
};

/* Such as farout_detect. */
typedef farout_status search_fn(const farout_input *input, const farout_options *options,
                                farout_result **result, farout_error *error);

/* Opens the request's files, calls `search`, and writes the result, the page and the statistics. No
 * file appears until all are whole. `search` is NULL for distances, inspect and prepare, which
 * write their own output. The options that follow from the outputs, such as "report", are set
 * here. */
farout_status farout_request_run(const struct request *request, search_fn *search,
                                 farout_error *error);

/* Makes runs with `options` one rank of `comm`. The default memory is divided among the machine's
 * ranks, and the default threads among the `cpu_sharers` ranks that may use the same processors. If
 * an option such as "--window" cannot be distributed, it only sets `*refused` to that. */
farout_status farout_options_distribute(farout_options *options, struct comm *comm,
                                        size_t cpu_sharers, const char **refused,
                                        farout_error *error);

/* Writes `prefix` and `text` as one line, with the control characters of `text` spelled out. */
void farout_write_line(FILE *stream, const char *prefix, const char *text);

#endif
