/* Asks a device for a few of the rows within a radius of each query. */
#ifndef FAROUT_CLUSTERING_DBSCAN_RANGE_SEARCH_H
#define FAROUT_CLUSTERING_DBSCAN_RANGE_SEARCH_H

#include "clustering/dbscan/dbscan.h"
#include "device/device.h"

/* Some of the points, by index. */
struct subset {
    uint32_t *members;
    size_t count;
};

struct vicinity {
    struct device *device;
    size_t block_rows, batch_capacity;
    struct queries batch;
    uint32_t *found; /* room for k */

    /* Set before a search */
    struct points points;
    double radius;
};

/* Takes a query's neighbours: all of them if they are fewer than k, and otherwise any k. */
typedef void neighbors_fn(void *context, uint32_t query, const uint32_t *neighbors, size_t count);

/* Takes what it needs of the rest of the budget. Close it whether or not this succeeds. */
farout_status farout_vicinity_open(struct vicinity *vicinity, struct job *job,
                                   struct dbscan_plan plan, size_t k, farout_error *error);
void farout_vicinity_close(struct vicinity *vicinity, struct search_stats *stats);

/* The subsets are the same, or have no member in common; neither is empty. A row is not its own
 * neighbour. `take` is called on this thread, mostly for nearby queries one after the other. */
farout_status farout_vicinity_search(struct vicinity *vicinity, struct subset queries,
                                     struct subset reference, neighbors_fn *take, void *context,
                                     farout_error *error);

#endif
