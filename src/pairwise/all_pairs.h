/* Compares every row of one table with every row of another, or of itself, a tile at a time. */
#ifndef FAROUT_PAIRWISE_ALL_PAIRS_H
#define FAROUT_PAIRWISE_ALL_PAIRS_H

#include "device/dense.h"
#include "pairwise/row_reader.h"
#include "search/tables.h"

/* A finished tile: left rows [top, top + height) with right rows [first, first + width). */
struct finished_tile {
    size_t top, height, first, width;
    const void *values; /* see `finish` in device/dense.h */
    size_t pitch;

    /* Memory for the callback, which starts zeroed and has the sizes that struct all_pairs asks
     * for. `tile_scratch` is shared by all tiles. `row_scratch` belongs to these left rows until
     * their tile with the last right row. */
    size_t side;
    char *tile_scratch, *row_scratch;
};

/* Receives a tile, on the thread that called farout_all_pairs_run, and may use the job's workers.
 * The tiles of any left row come in ascending order of their right rows. With a bandwidth, a tile
 * is left out if it has no kept left row, or if it has no kept right row and is neither the first
 * nor the last of its left rows. */
typedef farout_status tile_fn(void *context, const struct finished_tile *tile, farout_error *error);

struct all_pairs {
    struct job *job;
    const struct row_reader *left, *right;
    /* See struct dense. The distances within one table are symmetric, so tiles that lie below the
     * diagonal are left out, unless `both_triangles` is set. */
    farout_type precision;
    double bandwidth;
    bool both_triangles;
    bool on_cpu; /* whatever the options say */

    tile_fn *on_tile;
    void *context;
    size_t tile_scratch; /* bytes for each of a tile's `side` rows */
    size_t row_scratch;  /* bytes for each left row */
    struct search_stats *stats;
};

/* How a request would be run with the budget as it is now. */
struct all_pairs_plan {
    size_t side;
    /* The device is the CPU, and no distance depends on the rows that are beside its two. So packed
     * readers give the same distances, if their request has `on_cpu`. */
    bool can_pack;
};

farout_status farout_all_pairs_plan(const struct all_pairs *request, struct all_pairs_plan *plan,
                                    farout_error *error);

/* May take all that is left of the job's budget, so `on_tile` cannot allocate. */
farout_status farout_all_pairs_run(const struct all_pairs *request, farout_error *error);

#endif
