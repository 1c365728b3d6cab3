/* The buffer of rows that may yet be outliers, and the stack on disk that takes its overflow. */
#ifndef FAROUT_OUTLIER_CANDIDATES_H
#define FAROUT_OUTLIER_CANDIDATES_H

#include "device/queries.h"
#include "io/spill/spill_buffer.h"

struct candidates {
    struct queries live;
    size_t capacity;
    struct scored_row *keys; /* working space, one for each record */

    struct spill_buffer stack; /* the overflow, all in a file */
    size_t spilled;            /* the records in the stack */
    size_t journaled; /* how many at the bottom of the stack are in the checkpoint's journal */
    int64_t spilled_bytes;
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

void farout_queries_swap(const struct queries *queries, size_t a, size_t b);

/* Returns the score and row of the candidate at `index` in the order of outliers. It leaves the
 * keys of the better ones at the start of `keys`. */
struct scored_row farout_candidates_key(struct candidates *candidates, size_t index);

/* Removes all but the `count` with the highest bounds. */
void farout_candidates_keep_best(struct candidates *candidates, size_t count);

/* Removes the `count` with the highest bounds, and returns them. They stay valid until the buffer
 * is next extended. */
struct queries farout_candidates_take_best(struct candidates *candidates, size_t count);

/* Moves the records beyond the first `keep` to the stack. They keep their bounds but lose their
 * neighbours, so when they come back they must see every block. */
farout_status farout_candidates_spill(struct candidates *candidates, size_t keep,
                                      farout_error *error);
/* Fills the buffer with spilled records that the goal still admits. */
farout_status farout_candidates_refill(struct candidates *candidates, const struct goal *goal,
                                       farout_error *error);

#endif
