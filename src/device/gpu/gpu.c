/* The settings and sizes that suit any GPU: of cells, batches, pinned buffers and dense tiles. */
#include "device/gpu/gpu.h"

#define MOST_COLUMNS ((size_t)400000) /* beyond this the filters' weights are too far from 1 */

/* Pinning is slow, and a small buffer also stays in cache. */
#define BUFFER_BYTES (2 * MIB)

/* Sending a piece takes about as long as pinning this much more in each of a lane's buffers. The
 * best size of a piece makes the two costs equal. */
#define PIECE_COST_BYTES 1e4

/* A tile of sums has about this many terms: some milliseconds' work. */
#define TILE_TERMS 2e10

enum {
    MATRIX_SIDE = 1024, /* such a tile fills a large GPU; a larger one only pins more memory */
    MOST_SUMS_SIDE = 8192,
    SIDE_STEP = 8,
    MOST_COLUMNS_FOR_BALLS = 3, /* up to this width, balls rule out nearly all that axes would */
    LEAST_AXES = 4096,
    PROCESSOR_THREADS = 1024 /* keep one processor busy in a search for dense units */
};

farout_status farout_gpu_init(struct gpu *gpu, const struct device *base, struct filter filter,
                              const char *kind, int index, farout_error *error)
{
    if (base->columns > MOST_COLUMNS)
        return FAROUT_FAIL(error, FAROUT_ERROR_DEVICE,
                           "cannot use %s:%d: the table has too many columns for it", kind, index);
    gpu->base = *base;
    gpu->model = (struct filter_model){chords_of(base->job->metric, base->columns), filter,
                                       (double)base->columns};
    gpu->row_bytes = base->columns * type_bytes(base->type);
    return FAROUT_OK;
}

static bool wants_axes(const struct device *device)
{
    return !device->unindexed && device->columns > MOST_COLUMNS_FOR_BALLS &&
           device->expected_queries >= AXES_COST * sqrt(device->table_rows);
}

size_t farout_gpu_size(struct gpu *gpu, size_t rows, size_t memory_limit, size_t query_bytes,
                       size_t route_bytes)
{
    gpu->cell_rows = clamp_size(rows / CELLS_PER_BLOCK, LEAST_CELL_ROWS, gpu->most_cell_rows);
    if (wants_axes(&gpu->base)) {
        /* Smaller cells spare more pairs but lengthen the routes and the table of axes. The best
         * size grows as the root of the rows, so the table grows only as the rows do. */
        double rows_per_query = max_real(gpu->base.table_rows / gpu->base.expected_queries, 1);
        size_t best = (size_t)(2 * sqrt((double)rows * sqrt(rows_per_query)));
        gpu->cell_rows = min_size(max_size(best, LEAST_CELL_ROWS), gpu->most_cell_rows);
        gpu->axis_capacity = rows + LEAST_AXES;
    }
    gpu->cell_capacity = SPARE_CELLS * divide_up(rows, gpu->cell_rows) + 2;
    /* A fanout is rounded, so a run may have more children than it has whole cells. */
    gpu->child_capacity = rows / min_size(gpu->cell_rows / 2, NEIGHBOURHOOD_ROWS) + 2;

    /* A large batch fills the tiles even while each query wants only a few cells. */
    size_t bytes = max_size(16 * rows, min_size(memory_limit / 16, 256 * MIB));
    gpu->batch_capacity =
        clamp_size(min_size(bytes / query_bytes, 64 * rows), BATCH_STEP, MOST_BATCH);
    gpu->route_capacity = clamp_size(bytes / route_bytes, BATCH_STEP * gpu->cell_capacity,
                                     gpu->batch_capacity * gpu->cell_capacity);
    return bytes;
}

void farout_gpu_lay_out_host(struct gpu *gpu, struct arena *arena)
{
    ARENA_TAKE(arena, gpu->runs, gpu->cell_capacity);
    ARENA_TAKE(arena, gpu->next_runs, gpu->cell_capacity);
    ARENA_TAKE(arena, gpu->parts, gpu->cell_capacity);
    ARENA_TAKE(arena, gpu->counts, gpu->child_capacity);
}

size_t farout_gpu_piece_rows(const struct job *job, size_t row_bytes, size_t most_rows)
{
    size_t affordable = farout_budget_available(job->budget) / (2 * job->threads) / 2;
    return clamp_size(min_size(BUFFER_BYTES, affordable) / (row_bytes + sizeof(int64_t)), 1,
                      most_rows);
}

size_t farout_gpu_dense_piece_rows(const struct dense *dense, struct dense_size size)
{
    size_t row_bytes = dense->columns * type_bytes(dense->type);
    double held = (double)(size.slots * size.side * row_bytes);
    double bytes = sqrt(held * PIECE_COST_BYTES / (double)dense->job->threads);
    return min_size(divide_up((size_t)bytes, row_bytes), size.side);
}

void farout_gpu_dense_init(struct dense *dense, const struct dense_ops *ops, const char *name)
{
    dense->ops = ops;
    snprintf(dense->name, sizeof dense->name, "%s", name);
    size_t sums_side =
        (size_t)sqrt(TILE_TERMS / (double)dense->columns) / MATRIX_SIDE * MATRIX_SIDE;
    dense->best_side =
        dense->bandwidth ? clamp_size(sums_side, MATRIX_SIDE, MOST_SUMS_SIDE) : MATRIX_SIDE;
    dense->side_step = SIDE_STEP;
    dense->turns = MOST_TURNS;
}

size_t farout_gpu_lay_out_tile(struct dense *dense, struct dense_size size)
{
    dense->pitch = size.side + 16; /* so that a column spreads over the sets of the host's cache */
    return (dense->bandwidth ? 1 : size.side) * dense->pitch * type_bytes(dense->precision);
}

void farout_gpu_units_init(struct unit_device *device, const struct unit_ops *ops, const char *name,
                           size_t processors)
{
    device->ops = ops;
    snprintf(device->name, sizeof device->name, "%s", name);
    device->most_lanes = MOST_GPU_LANES;
    device->threads = processors * PROCESSOR_THREADS;
}

farout_status farout_gpu_units_charge(struct unit_device *device, size_t bytes, farout_error *error)
{
    size_t used = atomic_fetch_add(&device->used_memory, bytes) + bytes;
    if (bytes > device->most_bytes && used <= device->memory_limit)
        return FAROUT_FAIL(
            error, FAROUT_ERROR_MEMORY,
            "%s allocates at most %zu KiB at a time, and this job needs %zu KiB; use "
            "--device cpu",
            device->name, device->most_bytes / KIB, bytes / KIB + 1);
    if (used > device->memory_limit)
        return FAROUT_FAIL(error, FAROUT_ERROR_MEMORY,
                           "%zu KiB of memory on %s is too little for this job, which needs at "
                           "least %zu KiB; raise --device-memory or use --device cpu",
                           device->memory_limit / KIB, device->name, used / KIB + 1);
    return FAROUT_OK;
}
