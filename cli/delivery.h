/* Where a command's result and statistics go. */
#ifndef FAROUT_CLI_DELIVERY_H
#define FAROUT_CLI_DELIVERY_H

#include "command.h"
#include "io/output.h"
#include "result/writers/writer.h"

struct delivery {
    const struct writer *writer, *page;
    struct output *output;         /* NULL for stdout */
    struct output *stats, *report; /* NULL when not asked for */
};

/* Comes before the work, so that a bad path does not waste it. `writers` are those of the kind
 * of result to come, or NULL. Close the delivery whether or not this succeeds. */
farout_status farout_delivery_open(const struct request *request, const struct writer *writers,
                                   struct delivery *delivery, farout_error *error);
farout_status farout_delivery_send(struct delivery *delivery, const struct request *request,
                                   const farout_result *result, farout_error *error);
/* What follows once the output has been written: the report and the statistics. No file appears
 * until all are whole. */
farout_status farout_delivery_complete(struct delivery *delivery, const struct request *request,
                                       const farout_result *result, farout_error *error);
void farout_delivery_close(struct delivery *delivery);

/* Whether stdout is a pipe whose reader, such as `head`, has seen all it wants. The command then
 * stops writing to it, but completes its files. */
bool farout_reader_has_left(void);

/* The last step of a command that succeeded. If the reader has left, it ends the process by
 * SIGPIPE, as other filters end. */
farout_status farout_stdout_finish(const struct request *request, farout_error *error);

typedef farout_status result_fn(const farout_input *input, const farout_options *options,
                                farout_result **result, farout_error *error);

/* All three, around a function such as farout_detect. */
farout_status farout_deliver(const struct request *request, result_fn *compute,
                             farout_error *error);
/* The same for a result that has formats of its own. */
farout_status farout_deliver_as(const struct request *request, result_fn *compute,
                                const struct writer *writers, farout_error *error);

#endif
