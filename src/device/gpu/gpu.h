/* How any GPU groups, screens and tightens. The host decides what is done and in what order, and
 * CUDA and OpenCL each supply the steps.
 *
 * As on the CPU, a block's rows stay where they were copied, `order` lists them cell by cell, and
 * an index into it is a "place". */
#ifndef FAROUT_DEVICE_GPU_GPU_H
#define FAROUT_DEVICE_GPU_GPU_H

#include "base/arena.h"
#include "device/back_end.h"
#include "device/gpu/axes.h"
#include "device/gpu/shared.h"
#include "metric/cutoff.h"

enum {
    /* Splitting aims at this many cells, within these sizes. Each tile task has a fixed cost, so
     * large cells are quicker. A cell may be 2.25 times as large as the aim. */
    CELLS_PER_BLOCK = 64,
    LEAST_CELL_ROWS = 2048,
    MOST_CELL_ROWS = 28672,
    SPARE_CELLS = 4,          /* room for this many times as many, as splits are uneven */
    NEIGHBOURHOOD_ROWS = 256, /* within a cell, runs of about this many rows are close together */
    BATCH_STEP = 32,          /* a batch has room for a multiple of this many queries */
    /* Finding the axes costs about as much as this many queries for each cell do without them. */
    AXES_COST = 32
};

#define MOST_BATCH ((size_t)1 << 19)

/* Consecutive places that will become one cell, or be split further. */
struct run {
    uint32_t first, count;
    bool unsplittable; /* k-means cannot split it */
    bool sets_aside;   /* its split gives the remote rows a child of their own */
};

/* Queries that go through the rounds of device/route.h together. */
struct query_batch {
    enum purpose purpose;
    const struct goal *goal;
    struct queries queries; /* for COUNT they are suspects, and there are no records */
    size_t first_suspect;
};

struct gpu;

struct grouping_steps {
    /* Makes the slot current, lists its rows in `order`, sets `block_rows` and, if there are any
     * rows, chooses the map's origin and scale. */
    farout_status (*list_rows)(struct gpu *gpu, size_t slot, size_t count, farout_error *error);
    /* Trains the centres of `parts`, labels their rows, and writes the child sizes to `counts`. */
    farout_status (*label)(struct gpu *gpu, farout_error *error);
    /* Sorts those parts by label, given each child's first place in `counts`. */
    farout_status (*move)(struct gpu *gpu, farout_error *error);
    /* Makes `cell_count` cells of `runs`, and suspects of all their rows. */
    farout_status (*pack)(struct gpu *gpu, farout_error *error);
};

struct searching_steps {
    /* Clears the rows that the goal does not admit for having k copies in their cell. */
    void (*clear_copies)(struct gpu *gpu, const struct goal *goal);
    /* Clears the suspects with enough neighbours in their cell, within about `margin` places. */
    farout_status (*count_in_own_cell)(struct gpu *gpu, const struct goal *goal, size_t margin,
                                       farout_error *error);
    /* Brings the list of suspects, and their number, up to date. */
    farout_status (*list_suspects)(struct gpu *gpu, farout_error *error);

    /* Fills the table of axes. */
    void (*find_axes)(struct gpu *gpu);
    /* Plans the routes. */
    farout_status (*begin)(struct gpu *gpu, const struct query_batch *batch, farout_error *error);
    /* Each query that still matters picks about `cells` cells and meets them. `*any` says whether
     * any did. */
    farout_status (*round)(struct gpu *gpu, const struct query_batch *batch, size_t cells,
                           bool *any, farout_error *error);
    /* Leaves the heaps in the records, or clears the suspects that counted enough. */
    farout_status (*end)(struct gpu *gpu, const struct query_batch *batch, farout_error *error);
};

/* The start of each GPU back end's own state. */
struct gpu {
    struct device base;
    const struct grouping_steps *grouping;
    const struct searching_steps *searching;
    struct filter_model model;
    size_t row_bytes;
    size_t most_cell_rows; /* MOST_CELL_ROWS, or fewer if the OpenCL device is a CPU */
    size_t label_rows;     /* how many rows one group of threads labels */

    size_t cell_rows, cell_capacity, child_capacity;
    size_t batch_capacity, route_capacity; /* queries, and queries times cells */
    size_t axis_capacity;                  /* 0 if too few queries are expected */
    size_t tightened;                      /* the queries that have met all of the current block */
    bool has_axes;

    /* On the host, for grouping */
    struct run *runs, *next_runs;
    struct part *parts;
    uint32_t *counts; /* by child */
    uint32_t part_count, children, tiles;
    size_t cell_count;
};

/* ---- gpu.c ---- */

/* Sets `base`, the filters' model and `row_bytes`. Fails if the rows are too wide for a filter in
 * float32 or less. `kind` and `index` name the device in that message. */
farout_status farout_gpu_init(struct gpu *gpu, const struct device *base, struct filter filter,
                              const char *kind, int index, farout_error *error);
/* Sets the capacities for a block of `rows`, with `query_bytes` and `route_bytes` for each entry of
 * a batch. Returns the bytes that each of a batch's large arrays may take. */
size_t farout_gpu_size(struct gpu *gpu, size_t rows, size_t memory_limit, size_t query_bytes,
                       size_t route_bytes);
void farout_gpu_lay_out_host(struct gpu *gpu, struct arena *arena);

/* The rows in each of a reading thread's two pinned buffers. */
size_t farout_gpu_piece_rows(const struct job *job, size_t row_bytes, size_t most_rows);
/* The best number of rows in a piece, for a dense job of this size. */
size_t farout_gpu_dense_piece_rows(const struct dense *dense, struct dense_size size);
/* Sets what dense.h leaves to a back end as it opens. */
void farout_gpu_dense_init(struct dense *dense, const struct dense_ops *ops, const char *name);
/* Sets `pitch`, and returns the bytes of a finished tile on the host. */
size_t farout_gpu_lay_out_tile(struct dense *dense, struct dense_size size);

/* The same for a search for dense units. The back end sets the limits on memory. */
void farout_gpu_units_init(struct unit_device *device, const struct unit_ops *ops, const char *name,
                           size_t processors);
/* Counts an allocation against those limits. */
farout_status farout_gpu_units_charge(struct unit_device *device, size_t bytes,
                                      farout_error *error);

/* ---- group.c and search.c: operations of device.h ---- */

farout_status farout_gpu_group(struct device *device, size_t slot, size_t count,
                               farout_error *error);
farout_status farout_gpu_screen(struct device *device, const struct goal *goal,
                                farout_error *error);
farout_status farout_gpu_tighten(struct device *device, const struct queries *queries,
                                 const struct goal *goal, size_t reach, farout_error *error);

#endif
