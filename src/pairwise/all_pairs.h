/* Takes every row of one table past every row of another, or of itself, a tile at a time. */
#ifndef FAROUT_PAIRWISE_ALL_PAIRS_H
#define FAROUT_PAIRWISE_ALL_PAIRS_H

#include "device/dense.h"
#include "pairwise/row_reader.h"
#include "search/tables.h"

/* A finished tile: left rows [top, top + height) with right rows [first, first + width). */
struct swept {
    size_t top, height, first, width;
    const void *values; /* see `finish` in device/dense.h */
    size_t pitch;

    /* The caller's own room, which starts as zeros: `tile_room` bytes for each of `side` rows, and
     * `row_room` bytes for each left row, which are this tile's until the one with the last right
     * row. */
    size_t side;
    char *tile_room, *row_room;
};

/* Called on the sweep's own thread, and may use the job's workers. Each left row meets the right
 * rows in ascending order. */
typedef farout_status swept_fn(void *context, const struct swept *tile, farout_error *error);

struct sweep {
    struct job *job;
    const struct ordered *left, *right;
    /* See struct dense. The distances within one table are symmetric, so tiles that lie below the
     * diagonal are left out. */
    farout_type precision;
    double bandwidth;

    swept_fn *take;
    void *context;
    size_t tile_room, row_room;
    struct search_stats *stats;
};

/* It may take all that is left of the job's budget, so `take` cannot allocate. */
farout_status farout_sweep(const struct sweep *sweep, farout_error *error);

#endif
