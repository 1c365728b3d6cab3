/* What a run did, as JSON. */
#ifndef FAROUT_COMMANDS_STATS_H
#define FAROUT_COMMANDS_STATS_H

#include "commands/run.h"

/* Adds the tables' counts, and then sums the counts over all the ranks. `reference` may be NULL.
 * It is collective if `queries` is a shard. */
farout_status farout_stats_add_tables(struct run_stats *stats, const struct table *queries,
                                      const struct table *reference, farout_error *error);

/* Writes the statistics of the `struct run` that is its context. */
json_fn farout_stats_put;

/* An `add_stats` that gives the option k. */
void farout_stats_k(const struct run *run, struct json *json);

#endif
