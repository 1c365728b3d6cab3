/* Where a command's result and statistics go. */
#ifndef FAROUT_CLI_DELIVERY_H
#define FAROUT_CLI_DELIVERY_H

#include "base/output.h"
#include "command.h"
#include "report/writer.h"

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
/* The report and the statistics alone. */
farout_status farout_delivery_send_extras(struct delivery *delivery, const struct request *request,
                                          const farout_result *result, farout_error *error);
/* The statistics alone. */
farout_status farout_delivery_send_stats(struct delivery *delivery, const farout_result *result,
                                         farout_error *error);
void farout_delivery_close(struct delivery *delivery);

/* Whether stdout is a pipe whose reader, such as `head`, has seen all it wants. */
bool farout_reader_has_left(void);

typedef farout_status result_fn(const farout_input *input, const farout_options *options,
                                farout_result **result, farout_error *error);

/* All three, around a function such as farout_detect. */
farout_status farout_deliver(const struct request *request, result_fn *compute,
                             farout_error *error);
/* The same for a result that has formats of its own. */
farout_status farout_deliver_as(const struct request *request, result_fn *compute,
                                const struct writer *writers, farout_error *error);

#endif
