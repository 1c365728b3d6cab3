/* The two tables of a search, its statistics, and the checks and retries that every search
 * needs. */
#ifndef FAROUT_SEARCH_TABLES_H
#define FAROUT_SEARCH_TABLES_H

#include "table/table.h"

/* Each row of `queries` has its neighbours in `reference`. They may be the same table. */
struct tables {
    struct table *queries, *reference;
};

static inline bool tables_differ(struct tables tables)
{
    return tables.queries != tables.reference;
}

enum { BUFFER_POINTS = 100 };

/* What the searches of a run did. */
struct search_stats {
    char device[160];      /* such as "cpu (avx2)" or "cuda:0 (NVIDIA H100 80GB HBM3)" */
    const char *algorithm; /* a literal */
    double passes;         /* positions read by the search, over the reference's */
    int64_t pairs;         /* pairs of rows that a filter or the float64 routine compared */
    int64_t blocks;        /* the parts that the table was cut into to fit the budget */
    int64_t candidates;    /* rows that the screen could not clear */
    int64_t restarts;      /* guessed or hinted thresholds that proved too high */
    int64_t spilled_bytes; /* of candidates and results that found no room */
    size_t peak_device_memory;

    /* Only for the baselines */
    bool estimated, buffered;      /* whether `estimate` and `buffer` have values */
    double estimate;               /* of the threshold */
    int64_t buffer[BUFFER_POINTS]; /* the candidates held after each hundredth of the table */
};

/* Adds what another search cost, but not what it found or where it ran. */
static inline void search_stats_add_work(struct search_stats *stats,
                                         const struct search_stats *more)
{
    stats->passes += more->passes;
    stats->pairs += more->pairs;
    stats->spilled_bytes += more->spilled_bytes;
    if (more->peak_device_memory > stats->peak_device_memory)
        stats->peak_device_memory = more->peak_device_memory;
}

/* Fails unless both tables have rows, and each query has `k` neighbours. `k` may be 0. */
farout_status farout_tables_check(struct tables tables, int64_t k, farout_error *error);

typedef farout_status attempt_fn(void *context, farout_error *error);

/* Calls `attempt`, and calls it again in two cases: on the revised tables, if it met a missing
 * value in a table that was presumed to have none; and with a lower ceiling, if a GPU refused
 * memory. An attempt that fails must release what it took. If the queries are a shard, all ranks
 * start again when one does. */
farout_status farout_tables_attempt(struct tables tables, attempt_fn *attempt, void *context,
                                    farout_error *error);

#endif
