/* The buffer of rows that may yet be outliers, and the queues on disk that take its overflow. */
#ifndef FAROUT_OUTLIER_CANDIDATES_H
#define FAROUT_OUTLIER_CANDIDATES_H

#include "search/dispatcher.h"

struct candidates {
    struct queries live;
    size_t capacity;
    struct scored_row *keys; /* working space, one for each record */
    struct dispatcher dispatcher;
};

/* Makes room for `most` rows, or as many as fit in about `bytes`. Close the candidates even if this
 * fails. Closing also accepts candidates that are all zeros. */
farout_status farout_candidates_open(struct candidates *candidates, struct job *job, size_t columns,
                                     size_t k, size_t most, size_t bytes, farout_error *error);
void farout_candidates_close(struct candidates *candidates);

/* Adds up to `count` records, as many as there is room for, and returns them to be filled. */
struct queries farout_candidates_extend(struct candidates *candidates, size_t count);

/* Removes the records from `first` on that the goal no longer admits, keeping their order. */
void farout_queries_drop(struct queries *queries, size_t first, const struct goal *goal);

/* Empties the heaps but keeps their bounds, so that the queries may meet the same rows again. */
void farout_queries_restart(struct queries queries);

void farout_queries_swap(const struct queries *queries, size_t a, size_t b);

/* Returns the score and row of the candidate at `index` in the order of outliers. It leaves the
 * keys of the better ones at the start of `keys`. */
struct scored_row farout_candidates_key(struct candidates *candidates, size_t index);

/* Removes all but the `count` with the highest bounds. */
void farout_candidates_keep_best(struct candidates *candidates, size_t count);

/* Removes the `count` with the highest bounds, and returns them. They stay valid until the buffer
 * is next extended. */
struct queries farout_candidates_take_best(struct candidates *candidates, size_t count);

#endif
