/* Screens a block and tightens queries, as sequences of kernels. */
#include "device/cuda/gpu.h"

enum {
    SCREEN_SHARE = 64, /* a suspect counts in the nearest cells, up to this part of them all */
    MAX_SHARES = 128
};

/* Pairs times steps in one launch: a fraction of a second even on a small GPU, which keeps a
 * cancellation quick. */
#define LAUNCH_WORK 4e11

/* `visits` is how many times in all a query meets a cell, and `rows` how much of it each sees. */
static farout_status run_tiles(struct gpu *gpu, const struct batch *batch, size_t visits,
                               size_t rows, farout_error *error)
{
    size_t cells = gpu->block.cell_count;
    size_t shares = clamp_size(2 * visits / cells / TILE_QUERIES, 2, MAX_SHARES);
    if (batch->purpose == COUNT_IN_OWN_CELL) /* its trips are short, so an item takes several */
        shares = divide_up(shares, 16);
    double work = (double)visits * (double)rows * gpu->block.steps;
    size_t launches = clamp_size((size_t)(work / LAUNCH_WORK), 1, cells);
    for (size_t i = 0; i < launches; i++) {
        struct counters counters;
        if (i > 0)
            FAROUT_TRY(farout_cuda_counters(gpu, &counters, error));
        farout_cuda_tile(&gpu->block, batch, (uint32_t)part_start(cells, launches, i),
                         (uint32_t)part_start(cells, launches, i + 1), (uint32_t)shares);
    }
    return FAROUT_OK;
}

/* The rounds of device/route.h, over at most `allowed` cells. */
static farout_status run_rounds(struct gpu *gpu, const struct batch *batch, size_t allowed,
                                farout_error *error)
{
    farout_cuda_route(&gpu->block, batch);
    for (size_t seen = 0, cells;; seen += cells) {
        struct counters counters;
        cells = round_cells(seen, allowed);
        farout_cuda_pick(&gpu->block, batch, (uint32_t)min_size(cells, gpu->block.cell_count));
        FAROUT_TRY(farout_cuda_counters(gpu, &counters, error));
        if (counters.picks == 0)
            return FAROUT_OK;
        FAROUT_TRY(run_tiles(gpu, batch, counters.picks, gpu->cell_rows, error));
    }
}

/* A batch for as many of `count` queries as fit, in equal parts if they do not all. */
static struct batch next_batch(const struct gpu *gpu, enum purpose purpose, const struct goal *goal,
                               size_t count)
{
    size_t routable = gpu->route_capacity / gpu->block.cell_count / WORD_BITS * WORD_BITS;
    struct batch batch = gpu->batch;
    batch.purpose = purpose;
    batch.goal = *goal;
    batch.queries.count =
        divide_up(count, divide_up(count, min_size(routable, gpu->batch_capacity)));
    batch.words = (uint32_t)divide_up(batch.queries.count, WORD_BITS);
    return batch;
}

static farout_status list_suspects(struct gpu *gpu, farout_error *error)
{
    struct counters counters;
    farout_cuda_list_marked(&gpu->block, gpu->suspects[0], (uint32_t)gpu->base.block_rows,
                            gpu->spare, gpu->batch.counters);
    FAROUT_TRY(farout_cuda_counters(gpu, &counters, error));
    gpu->base.suspects = counters.listed;
    return FAROUT_OK;
}

static farout_status count_in_own_cell(struct gpu *gpu, const struct goal *goal, size_t margin,
                                       farout_error *error)
{
    struct batch batch = gpu->batch;
    batch.purpose = COUNT_IN_OWN_CELL;
    batch.goal = *goal;
    batch.margin = (uint32_t)min_size(margin, UINT32_MAX);
    batch.wanted = gpu->suspects[0];
    batch.survivors = gpu->suspects[0] = gpu->suspects[1];
    gpu->suspects[1] = batch.wanted;
    cudaMemsetAsync(batch.survivors, 0,
                    divide_up(gpu->base.block_rows, WORD_BITS) * sizeof *batch.survivors,
                    gpu->block.stream);
    FAROUT_TRY(run_tiles(gpu, &batch, gpu->base.suspects, min_size(margin, gpu->cell_rows), error));
    return list_suspects(gpu, error);
}

static farout_status count_in_nearest_cells(struct gpu *gpu, const struct goal *goal,
                                            farout_error *error)
{
    size_t suspects = gpu->base.suspects, allowed = gpu->block.cell_count / SCREEN_SHARE;
    if (allowed < ROUND_GROWTH)
        return FAROUT_OK;
    for (size_t first = 0; first < suspects;) {
        struct batch batch = next_batch(gpu, COUNT, goal, suspects - first);
        farout_cuda_gather(&gpu->block, gpu->spare, suspects, suspects, first, &batch.queries);
        FAROUT_TRY(run_rounds(gpu, &batch, allowed, error));
        farout_cuda_clear_counted(&gpu->block, &batch, gpu->spare + first, gpu->suspects[0]);
        first += batch.queries.count;
    }
    return list_suspects(gpu, error);
}

farout_status farout_cuda_screen(struct device *device, const struct goal *goal,
                                 farout_error *error)
{
    struct gpu *gpu = (struct gpu *)device;
    if (device->suspects == 0)
        return FAROUT_OK;
    farout_cuda_clear_copies(&gpu->block, goal, gpu->suspects[0]);
    if (goal_radius(goal) == 0 || !has_upper_gauge(gpu->block.gauges.chords.metric))
        return list_suspects(gpu, error);
    if (device->suspects > device->block_rows / 16)
        FAROUT_TRY(count_in_own_cell(gpu, goal, NEIGHBOURHOOD_ROWS + 4 * goal->k, error));
    FAROUT_TRY(count_in_own_cell(gpu, goal, SIZE_MAX, error));
    return count_in_nearest_cells(gpu, goal, error);
}

static size_t bytes_of(const struct queries *queries)
{
    return queries->count * query_bytes(queries);
}

farout_status farout_cuda_fetch(struct device *device, size_t sample, size_t first,
                                const struct queries *into, farout_error *error)
{
    struct gpu *gpu = (struct gpu *)device;
    const uint32_t *places = device->suspects == device->block_rows ? NULL : gpu->spare;
    struct queries there = gpu->batch.queries;
    for (size_t done = 0; done < into->count; done += there.count) {
        there.count = min_size(into->count - done, gpu->batch_capacity);
        farout_cuda_gather(&gpu->block, places, device->suspects, sample, first + done, &there);
        FAROUT_TRY(
            farout_cuda_copy(gpu, query_at(into, done), there.records, bytes_of(&there), error));
    }
    return FAROUT_OK;
}

farout_status farout_cuda_tighten(struct device *device, const struct queries *queries,
                                  const struct goal *goal, size_t reach, farout_error *error)
{
    struct gpu *gpu = (struct gpu *)device;
    FAROUT_TRY(farout_card_resume(&gpu->card, error)); /* an index is searched from any thread */
    size_t allowed = reach == ALL_ROWS ? SIZE_MAX : divide_up(reach, gpu->cell_rows);
    for (size_t first = 0; first < queries->count && device->block_rows > 0;) {
        struct batch batch = next_batch(gpu, TIGHTEN, goal, queries->count - first);
        size_t bytes = bytes_of(&batch.queries);
        FAROUT_TRY(
            farout_cuda_copy(gpu, batch.queries.records, query_at(queries, first), bytes, error));
        FAROUT_TRY(run_rounds(gpu, &batch, allowed, error));
        if (reach != ALL_ROWS)
            farout_cuda_restart(&gpu->block, &batch);
        FAROUT_TRY(
            farout_cuda_copy(gpu, query_at(queries, first), batch.queries.records, bytes, error));
        first += batch.queries.count;
    }
    return FAROUT_OK;
}
