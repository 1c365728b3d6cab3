/* Lets a schedule treat the current blocks of all the ranks as one block. Rows stay where they are,
 * and candidates are passed around the ring of ranks. With one process nothing is sent. */
#ifndef FAROUT_OUTLIER_RING_H
#define FAROUT_OUTLIER_RING_H

#include "device/device.h"
#include "outlier/candidates.h"

/* All zeros for one process. */
struct ring {
    struct comm *comm;
    struct queries batch, incoming; /* candidates of one rank that are sent together */
    size_t capacity;                /* of each of those two batches */
    struct scored_row *keys;        /* as many as there can be candidates */
};

/* The candidates must have the same capacity on every rank. Close the ring even if this fails. */
farout_status farout_ring_open(struct ring *ring, const struct job *job,
                               const struct candidates *candidates, farout_error *error);
void farout_ring_close(struct ring *ring);

/* Tightens each rank's queries against every rank's block. Collective, unless `ring` is NULL. A
 * query that another rank rules out gets a score of minus infinity. */
farout_status farout_ring_tighten(struct ring *ring, struct device *device,
                                  const struct queries *queries, const struct goal *goal,
                                  size_t reach, farout_error *error);

/* Finds the key of the `count`-th best of all the ranks' candidates. `count` must be at most half
 * of their capacity. Leaves `*key` as it is if there are fewer. Collective. */
farout_status farout_ring_select(struct ring *ring, struct candidates *candidates, size_t count,
                                 struct scored_row *key, farout_error *error);

#endif
