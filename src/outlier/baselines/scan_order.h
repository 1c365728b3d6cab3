/* A seeded order in which to visit a table. The published algorithms expect a shuffled file; this
 * shuffles short runs of rows instead, which needs no copy and keeps reading quick. */
#ifndef FAROUT_OUTLIER_BASELINES_SCAN_ORDER_H
#define FAROUT_OUTLIER_BASELINES_SCAN_ORDER_H

#include "search/block_loader.h"

struct scan_order {
    struct table *table;
    struct table_shape shape;
    size_t run_rows;
    uint64_t seed;
    _Atomic int64_t positions_read;
};

void farout_scan_order_start(struct scan_order *order, struct table *table, uint64_t seed);

/* Where a seeded permutation of the numbers below `count` takes `index`. */
size_t farout_permute(size_t index, size_t count, uint64_t seed);

/* A rows_fn, whose context is the scan order. */
farout_status farout_scan_order_read(void *context, size_t first, const struct piece *piece,
                                     farout_error *error);

#endif
