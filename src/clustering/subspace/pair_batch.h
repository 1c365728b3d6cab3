/* A batch of pairs for the method of pairs. A pair is an anchor row and a partner: a later row that
 * is within epsilon of it in enough columns. The batch is laid out as a lane (device/units/walk.h),
 * with the working memory of one walker, so the host can also search it. */
#ifndef FAROUT_CLUSTERING_SUBSPACE_PAIR_BATCH_H
#define FAROUT_CLUSTERING_SUBSPACE_PAIR_BATCH_H

#include "clustering/subspace/unit_index.h"
#include "device/units/walk.h"

/* A batch's capacity beyond the minimum, which is what one anchor and one find can need. */
struct batch_capacity {
    size_t pairs, windows, find_words;
};

struct pair_batch {
    const struct unit_index *index;
    struct batch_capacity capacity;
    struct walk_plan layout; /* with the host's one walker */
    uint32_t *words;         /* the lane */
    struct walk_plan *plan;  /* its start */
    struct pair *pairs;
    struct window *windows;
    uint32_t *strips;
    size_t window_count, strip_words;
    uint64_t steps; /* taken to list the pairs */

    /* Working memory for the current anchor */
    struct anchor_window *anchor_windows;
    uint32_t *partners;
    /* For its current strip: the place of each row, and the offset in `strips` of each place */
    uint32_t *places, *offsets;
};

size_t farout_pair_batch_bytes(const struct unit_index *index, struct batch_capacity capacity);

/* Close the batch whether or not this succeeds. */
farout_status farout_pair_batch_open(struct pair_batch *batch, const struct unit_index *index,
                                     struct batch_capacity capacity, farout_error *error);
void farout_pair_batch_close(struct pair_batch *batch);

void farout_pair_batch_clear(struct pair_batch *batch);
/* Adds all of an anchor's pairs. The batch must be empty, or batch_has_room must hold. */
void farout_pair_batch_add(struct pair_batch *batch, uint32_t anchor);

static inline bool batch_has_room(const struct pair_batch *batch)
{
    return batch->plan->pair_count <= batch->capacity.pairs &&
           batch->window_count <= batch->capacity.windows;
}

#endif
