/* What a run did, as JSON. */
#ifndef FAROUT_COMMANDS_STATS_H
#define FAROUT_COMMANDS_STATS_H

#include "result/result.h"

struct run_stats {
    struct table_shape shape;
    int64_t reference_rows; /* 0 without a second table */
    const char *scale;
    struct search_stats search;
    int64_t prepared_bytes;
    int64_t traffic_bytes; /* between the ranks */
    double prepare_seconds, search_seconds, seconds;
};

/* Makes the counts those of all the ranks. Collective. */
farout_status farout_stats_pool(const struct table *table, struct run_stats *stats,
                                farout_error *error);

/* The caller frees `*json`. */
farout_status farout_stats_json(const farout_result *result, const struct run_stats *stats,
                                char **json, farout_error *error);

/* A `describe` that gives the option k. */
void farout_stats_k(const farout_result *result, struct json *json);

#endif
