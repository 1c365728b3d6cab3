/* DBSCAN's range query on a device, which stops at k rows within the radius of each query. */
#ifndef FAROUT_CLUSTERING_DBSCAN_RANGE_SEARCH_H
#define FAROUT_CLUSTERING_DBSCAN_RANGE_SEARCH_H

#include "clustering/dbscan/dbscan.h"
#include "device/device.h"

/* Some of the points, by index. */
struct subset {
    uint32_t *members;
    size_t count;
};

struct range_search {
    struct device *device;
    size_t block_rows, batch_capacity;
    struct queries batch;
    uint32_t *found; /* room for k */

    /* Set before a search */
    struct points points;
    double radius;
};

/* Receives a query's neighbours: all of them if there are fewer than k, and otherwise any k. */
typedef void neighbors_fn(void *context, uint32_t query, const uint32_t *neighbors, size_t count);

/* May take all that is left of the budget. Close the search whether or not this succeeds. */
farout_status farout_range_search_open(struct range_search *search, struct job *job,
                                       struct dbscan_plan plan, size_t k, farout_error *error);
void farout_range_search_close(struct range_search *search, struct search_stats *stats);

/* The subsets are the same or disjoint, and neither is empty. A row is not its own neighbour.
 * `on_neighbors` is called on this thread, and mostly for nearby queries one after the other. */
farout_status farout_range_search_run(struct range_search *search, struct subset queries,
                                      struct subset reference, neighbors_fn *on_neighbors,
                                      void *context, farout_error *error);

#endif
