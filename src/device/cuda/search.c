/* The steps of screening and tightening, as sequences of CUDA kernels. */
#include "device/cuda/cuda.h"

/* Pairs times steps in one launch: a fraction of a second even on a small GPU, which keeps a
 * cancellation quick. */
#define LAUNCH_WORK 4e11

/* `visits` is the number of (query, cell) pairs, and `rows` how many rows each compares. */
static farout_status run_tiles(struct cuda *cuda, const struct batch *batch, size_t visits,
                               size_t rows, farout_error *error)
{
    size_t cells = cuda->block.cell_count;
    double work = (double)visits * (double)rows * cuda->block.steps;
    size_t launches = clamp_size((size_t)(work / LAUNCH_WORK), 1, cells);
    farout_cuda_plan_tiles(&cuda->block, batch);
    for (size_t i = 0; i < launches; i++) {
        struct counters counters;
        if (i > 0)
            FAROUT_TRY(farout_cuda_counters(cuda, &counters, error));
        farout_cuda_tile(&cuda->block, batch, (uint32_t)part_start(cells, launches, i),
                         (uint32_t)part_start(cells, launches, i + 1));
    }
    return FAROUT_OK;
}

static void clear_copies(struct gpu *gpu, const struct goal *goal)
{
    const struct cuda *cuda = (struct cuda *)gpu;
    farout_cuda_clear_copies(&cuda->block, goal, cuda->suspects[0]);
}

static farout_status count_in_own_cell(struct gpu *gpu, const struct goal *goal, size_t margin,
                                       farout_error *error)
{
    struct cuda *cuda = (struct cuda *)gpu;
    struct batch batch = cuda->batch;
    batch.purpose = COUNT_IN_OWN_CELL;
    batch.goal = *goal;
    batch.margin = (uint32_t)margin;
    batch.wanted = cuda->suspects[0];
    batch.survivors = cuda->suspects[0] = cuda->suspects[1];
    cuda->suspects[1] = batch.wanted;
    cudaMemsetAsync(batch.survivors, 0,
                    divide_up(gpu->base.block_rows, WORD_BITS) * sizeof *batch.survivors,
                    cuda->block.stream);
    return run_tiles(cuda, &batch, gpu->base.suspects, min_size(margin, gpu->cell_rows), error);
}

static farout_status list_suspects(struct gpu *gpu, farout_error *error)
{
    struct cuda *cuda = (struct cuda *)gpu;
    struct counters counters;
    farout_cuda_list_marked(&cuda->block, cuda->suspects[0], (uint32_t)gpu->base.block_rows,
                            cuda->spare, cuda->batch.counters);
    FAROUT_TRY(farout_cuda_counters(cuda, &counters, error));
    gpu->base.suspects = counters.listed;
    return FAROUT_OK;
}

static size_t bytes_of(const struct queries *queries)
{
    return queries->count * query_bytes(queries);
}

farout_status farout_cuda_fetch(struct device *device, size_t sample, size_t first,
                                const struct queries *into, farout_error *error)
{
    struct cuda *cuda = (struct cuda *)device;
    const uint32_t *places = device->suspects == device->block_rows ? NULL : cuda->spare;
    struct queries there = cuda->batch.queries;
    for (size_t done = 0; done < into->count; done += there.count) {
        there.count = min_size(into->count - done, cuda->gpu.batch_capacity);
        farout_cuda_gather(&cuda->block, places, device->suspects, sample, first + done, &there);
        FAROUT_TRY(
            farout_cuda_copy(cuda, query_at(into, done), there.records, bytes_of(&there), error));
    }
    return FAROUT_OK;
}

static void find_axes(struct gpu *gpu)
{
    const struct cuda *cuda = (struct cuda *)gpu;
    cudaSetDevice(cuda->handle.index); /* as in `begin`, which reports a failure */
    farout_cuda_find_axes(&cuda->block);
}

static farout_status begin(struct gpu *gpu, const struct query_batch *batch, farout_error *error)
{
    struct cuda *cuda = (struct cuda *)gpu;
    struct batch *there = &cuda->batch;
    /* A caller may search from a thread other than the one that opened the device. */
    FAROUT_TRY(
        farout_cuda_status(&cuda->handle, cudaSetDevice(cuda->handle.index), "searching", error));
    there->purpose = batch->purpose;
    there->goal = *batch->goal;
    there->uses_axes = gpu->has_axes;
    there->queries.count = batch->queries.count;
    there->words = (uint32_t)divide_up(there->queries.count, WORD_BITS);
    if (batch->purpose == COUNT)
        farout_cuda_gather(&cuda->block, cuda->spare, gpu->base.suspects, gpu->base.suspects,
                           batch->first_suspect, &there->queries);
    else
        FAROUT_TRY(farout_cuda_copy(cuda, there->queries.records, batch->queries.records,
                                    bytes_of(&there->queries), error));
    farout_cuda_route(&cuda->block, there);
    return FAROUT_OK;
}

static farout_status run_round(struct gpu *gpu, const struct query_batch *batch, size_t cells,
                               bool *any, farout_error *error)
{
    (void)batch;
    struct cuda *cuda = (struct cuda *)gpu;
    struct counters counters;
    farout_cuda_pick(&cuda->block, &cuda->batch, (uint32_t)cells);
    FAROUT_TRY(farout_cuda_counters(cuda, &counters, error));
    *any = counters.picks > 0;
    return *any ? run_tiles(cuda, &cuda->batch, counters.picks, gpu->cell_rows, error) : FAROUT_OK;
}

static farout_status end(struct gpu *gpu, const struct query_batch *batch, farout_error *error)
{
    const struct cuda *cuda = (struct cuda *)gpu;
    if (batch->purpose == TIGHTEN)
        return farout_cuda_copy(cuda, batch->queries.records, cuda->batch.queries.records,
                                bytes_of(&cuda->batch.queries), error);
    farout_cuda_clear_counted(&cuda->block, &cuda->batch, cuda->spare + batch->first_suspect,
                              cuda->suspects[0]);
    return FAROUT_OK;
}

const struct searching_steps farout_cuda_searching = {
    clear_copies, count_in_own_cell, list_suspects, find_axes, begin, run_round, end};
