/* The pairs of some anchor rows with the later rows that are close in enough columns, laid out as a
 * lane for the walkers. It has the seats and slot of one walker, so the host can walk it. */
#ifndef FAROUT_CLUSTERING_SUBSPACE_PAIR_BATCH_H
#define FAROUT_CLUSTERING_SUBSPACE_PAIR_BATCH_H

#include "clustering/subspace/unit_index.h"
#include "device/units/walk.h"

/* What a batch has beyond the needs of one anchor and one find. */
struct batch_room {
    size_t pairs, windows, find_words;
};

struct pair_batch {
    const struct unit_index *index;
    struct batch_room room;
    struct walk_plan layout; /* with the host's one walker */
    uint32_t *words;         /* the lane */
    struct walk_plan *plan;  /* its start */
    struct pair *pairs;
    struct window *windows;
    uint32_t *strips;
    size_t window_count, strip_words;
    uint64_t steps; /* taken to list the pairs */

    /* For one anchor */
    struct sight *sights;
    uint32_t *partners;
    /* For one of its strips: each row's place, and where in the strips each place would be */
    uint32_t *places, *offsets;
};

size_t farout_pair_batch_bytes(const struct unit_index *index, struct batch_room room);

/* Close the batch whether or not this succeeds. */
farout_status farout_pair_batch_open(struct pair_batch *batch, const struct unit_index *index,
                                     struct batch_room room, farout_error *error);
void farout_pair_batch_close(struct pair_batch *batch);

void farout_pair_batch_empty(struct pair_batch *batch);
/* The batch must be empty or have room. */
void farout_pair_batch_add(struct pair_batch *batch, uint32_t anchor);

static inline bool batch_has_room(const struct pair_batch *batch)
{
    return batch->plan->pair_count <= batch->room.pairs &&
           batch->window_count <= batch->room.windows;
}

#endif
