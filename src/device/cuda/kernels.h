/* The CUDA kernels as the back end's C code sees them. Pointers are to device memory. Each function
 * queues its kernel on a stream; an error shows when the stream is next waited for. */
#ifndef FAROUT_DEVICE_CUDA_KERNELS_H
#define FAROUT_DEVICE_CUDA_KERNELS_H

#include "device/gpu/axes.h"
#include "device/gpu/shared.h"
#include "device/queries.h"
#include "metric/cutoff.h"
#include "metric/total.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    LABEL_ROWS = 128,   /* the rows that one thread block labels */
    PANEL_ROWS = 128,   /* the rows that the tile takes at a time */
    STEP_COLUMNS = 16,  /* the columns in one matrix instruction */
    CHUNK_STEPS = 8,    /* the most steps of a query that stay in registers */
    TILE_QUERIES = 256, /* the queries that one thread block takes through a cell */
    WORD_BITS = 32,

    /* The tile can stop to decide pairs after each stage of panels, and does once more than
     * DECIDE_ABOVE are waiting for some query. */
    MOST_STAGE_PANELS = 4,
    DECIDE_ABOVE = 24,
    MOST_WAITING = DECIDE_ABOVE + MOST_STAGE_PANELS * PANEL_ROWS
};

struct cuda_slot {
    char *values; /* row-major */
    int64_t *rows;
};

struct cell {
    uint32_t first, count; /* its places; at most 2^16 */
    double radius;         /* 0 if its rows are all equal */
    double scale;          /* of its fp16 rows; 0 if it has none, and every pair needs float64 */
};

struct block {
    cudaStream_t stream;
    const void *values;
    const int64_t *rows;
    farout_type type;
    uint32_t columns;
    uint32_t steps; /* the columns, two for X² / 2, and padding, in STEP_COLUMNS */
    struct filter_model model;
    bool unindexed;
    uint32_t *order;

    /* The fp16 rows by place, as [panel][8 columns][row of the panel][column]: a panel is one run
     * of memory, already in the layout that the tensor cores read. */
    uint16_t *panels;

    struct cell *cells;
    uint32_t cell_count;
    double *centres;
    float *map, *map_radii; /* the map is [cell][column] */
    double *map_origin, map_scale;
    struct axis *axes;
};

/* What the kernels count for the host. */
struct counters {
    unsigned long long pairs, picks;
    uint32_t listed, next_item;
};

/* ---- split.cu: one level of k-means, on many parts of the block at once ---- */

struct level {
    struct part *parts;
    uint32_t part_count, children, tiles;
    float *centres, *sums; /* by child; points of the map */
    uint32_t *counts;      /* by child */
    uint8_t *labels;       /* by place */
};

void farout_cuda_train(const struct block *block, const struct level *level);
/* Labels every row of the parts and counts each child's. */
void farout_cuda_label(const struct block *block, const struct level *level);
/* Sorts the parts by label, given a copy of the order, and each child's first place in `counts`. */
void farout_cuda_move(const struct block *block, const struct level *level, const uint32_t *copy);

/* ---- cells.cu ---- */

/* Lists the indices below `count` whose bit is set or, without `bits`, whose position has a row. */
void farout_cuda_list_marked(const struct block *block, const uint32_t *bits, uint32_t count,
                             uint32_t *list, struct counters *counters);
/* Given each cell's places, fills in everything else about it. */
void farout_cuda_pack(const struct block *block);
/* Moves the `count` lowest rows of each cell of equal rows to its front. */
void farout_cuda_move_lowest_first(const struct block *block, size_t count);
/* Clears the bits of the rows that the goal does not admit for having k copies in their cell. */
void farout_cuda_clear_copies(const struct block *block, const struct goal *goal, uint32_t *bits);

/* As the device's `fetch`. Without `places`, suspect i is at place i. */
void farout_cuda_gather(const struct block *block, const uint32_t *places, size_t suspects,
                        size_t sample, size_t first, const struct queries *into);

/* ---- route.cu and tile.cu ---- */

struct batch {
    enum purpose purpose;
    struct goal goal;
    struct queries queries;
    uint16_t *routes; /* [query][cell] */
    uint32_t *wanted; /* [cell][word], a bit for each query; or just one for each place */
    uint32_t words;
    uint32_t *state;        /* by query: its heap's lock, or its count */
    uint8_t *active;        /* by query: whether it picked cells in the last round */
    struct anchor *anchors; /* by query */
    bool uses_axes;
    struct counters *counters;

    /* For COUNT_IN_OWN_CELL */
    uint32_t margin;     /* how far before and after a tile's own places to look */
    uint32_t *survivors; /* gets a bit for each place with too few neighbours */

    uint32_t *first_items; /* by cell, and one more; see tile.cu */
    uint32_t *fragments;   /* the fp16 queries of each thread block's tile */
    uint16_t *waiting;     /* MOST_WAITING rows for each of those queries */
    uint32_t thread_blocks;
};

void farout_cuda_find_axes(const struct block *block);
void farout_cuda_route(const struct block *block, const struct batch *batch);
/* Each query brings its score up to date and, if it still matters, picks about `cells` cells. */
void farout_cuda_pick(const struct block *block, const struct batch *batch, uint32_t cells);
/* Clears the bits of those `places` whose query counted enough rows. */
void farout_cuda_clear_counted(const struct block *block, const struct batch *batch,
                               const uint32_t *places, uint32_t *bits);

/* The steps that the tile needs for this many columns. */
uint32_t farout_cuda_steps(size_t columns);
/* Fails if the build has no code for the current GPU. */
cudaError_t farout_cuda_check_code(void);
/* The first divides the work among the thread blocks, and the second takes the queries through
 * cells [first, end). */
void farout_cuda_plan_tiles(const struct block *block, const struct batch *batch);
void farout_cuda_tile(const struct block *block, const struct batch *batch, uint32_t first,
                      uint32_t end);

/* ---- dense_tile.cu ---- */

enum { SQUARE_ROWS = 64 }; /* one thread block takes this many rows with as many others */

/* See struct dense and struct tile in device/dense.h. */
struct gpu_tile {
    struct metric metric;
    farout_type type, precision;
    double bandwidth, smallest;
    struct cuda_slot left, right;
    uint32_t height, width;
    size_t columns, pitch;
    void *values; /* sums take a line of `pitch` per column of squares, added into the first */
};

void farout_cuda_dense_tile(const struct gpu_tile *tile, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
