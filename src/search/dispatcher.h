/* Sends each query on to the next block that it must meet, while the blocks are loaded in a circle.
 *
 * A query's `due` is the last step of its one round of the circle. Of a partitioned table it skips
 * the blocks that are out of its range. However many queries there are, each block is thus loaded
 * once a round. */
#ifndef FAROUT_SEARCH_DISPATCHER_H
#define FAROUT_SEARCH_DISPATCHER_H

#include "search/block_queues.h"
#include "search/partition.h"

struct dispatcher {
    struct job *job;
    const struct block_loader *loader;
    const struct partition *partition; /* may be NULL */
    struct block_queues queues;
    int64_t spilled_bytes; /* the most that the queues have held */

    /* Working space */
    struct queries page;
    uint32_t *blocks; /* by query of a batch: where it goes */
    uint32_t *links;  /* by query of a batch: the next that goes to the same queue */
    uint32_t *heads;  /* by block: the first such query */
};

/* Takes the working space for batches of up to `capacity` queries. That comes before the loader
 * takes the rest of the budget. Close the dispatcher even if this fails. Closing also accepts one
 * that is all zeros. */
farout_status farout_dispatcher_open(struct dispatcher *dispatcher, struct job *job,
                                     const struct queries *layout, size_t capacity,
                                     farout_error *error);
void farout_dispatcher_close(struct dispatcher *dispatcher);

/* About how many bytes that is for each query of a batch. */
static inline size_t dispatcher_bytes_per_query(const struct queries *layout)
{
    return 2 * sizeof(uint32_t) + query_bytes(layout) / 16;
}

/* Starts with empty queues for the loader's blocks. */
farout_status farout_dispatcher_start(struct dispatcher *dispatcher,
                                      const struct block_loader *loader,
                                      const struct partition *partition, farout_error *error);

static inline size_t dispatcher_waiting_for(const struct dispatcher *dispatcher, size_t block)
{
    return dispatcher->queues.queues[block].count;
}

struct circle_step {
    size_t step, block;
};

/* Deals with the queries of the batch from `first` on, which have met the block of this step:
 * - those that the goal no longer admits are dropped;
 * - those that need no other block stay, and become due at this step;
 * - those that need the very next block stay too, while the batch holds fewer than `keep`;
 * - the rest go to the queues. */
farout_status farout_dispatch(struct dispatcher *dispatcher, struct queries *batch, size_t first,
                              size_t keep, const struct goal *goal, struct circle_step now,
                              farout_error *error);

/* Empties a batch of fresh queries into the queues of the blocks that are nearest to them. The
 * table must be partitioned, and the circle start with block 0 at step 0. */
farout_status farout_dispatch_fresh(struct dispatcher *dispatcher, struct queries *batch,
                                    farout_error *error);

#endif
