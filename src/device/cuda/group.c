/* The steps of grouping a block, as sequences of CUDA kernels. */
#include "device/cuda/cuda.h"

static farout_status choose_map_frame(struct cuda *cuda, farout_error *error)
{
    const struct device *base = &cuda->gpu.base;
    size_t columns = base->columns, count = min_size(base->block_rows, MAP_SAMPLE);
    struct queries there = {cuda->batch.queries.records, count, columns, 0, false};
    struct queries here = {cuda->host_sample, count, columns, 0, false};
    farout_cuda_gather(&cuda->block, NULL, base->block_rows, count, 0, &there);
    FAROUT_TRY(
        farout_cuda_copy(cuda, here.records, there.records, count * query_bytes(&here), error));
    const double *rows[MAP_SAMPLE];
    for (size_t i = 0; i < count; i++)
        rows[i] = query_values(&here, i);
    cuda->block.map_scale = farout_map_frame(rows, count, columns, cuda->host_origin);
    return farout_cuda_copy(cuda, cuda->block.map_origin, cuda->host_origin,
                            columns * sizeof(double), error);
}

static farout_status list_rows(struct gpu *gpu, size_t slot, size_t count, farout_error *error)
{
    struct cuda *cuda = (struct cuda *)gpu;
    FAROUT_TRY(farout_cuda_status(&cuda->handle, cudaStreamSynchronize(cuda->upload.stream),
                                  "receiving rows", error));
    cuda->block.values = cuda->slots[slot].values;
    cuda->block.rows = cuda->slots[slot].rows;
    cuda->block.unindexed = gpu->base.unindexed;

    struct counters counters;
    farout_cuda_list_marked(&cuda->block, NULL, (uint32_t)count, cuda->block.order,
                            cuda->batch.counters);
    FAROUT_TRY(farout_cuda_counters(cuda, &counters, error));
    gpu->base.block_rows = counters.listed;
    return counters.listed ? choose_map_frame(cuda, error) : FAROUT_OK;
}

static farout_status label(struct gpu *gpu, farout_error *error)
{
    struct cuda *cuda = (struct cuda *)gpu;
    struct level *level = &cuda->level;
    level->part_count = gpu->part_count;
    level->children = gpu->children;
    level->tiles = gpu->tiles;
    FAROUT_TRY(farout_cuda_copy(cuda, level->parts, gpu->parts,
                                gpu->part_count * sizeof *gpu->parts, error));
    farout_cuda_train(&cuda->block, level);
    farout_cuda_label(&cuda->block, level);
    cudaMemcpyAsync(cuda->spare, cuda->block.order, gpu->base.block_rows * sizeof *cuda->spare,
                    cudaMemcpyDeviceToDevice, cuda->block.stream);
    return farout_cuda_copy(cuda, gpu->counts, level->counts, gpu->children * sizeof *gpu->counts,
                            error);
}

static farout_status move(struct gpu *gpu, farout_error *error)
{
    struct cuda *cuda = (struct cuda *)gpu;
    FAROUT_TRY(farout_cuda_copy(cuda, cuda->level.counts, gpu->counts,
                                gpu->children * sizeof *gpu->counts, error));
    farout_cuda_move(&cuda->block, &cuda->level, cuda->spare);
    return FAROUT_OK;
}

static farout_status pack(struct gpu *gpu, farout_error *error)
{
    struct cuda *cuda = (struct cuda *)gpu;
    for (size_t i = 0; i < gpu->cell_count; i++)
        cuda->host_cells[i] =
            (struct cell){.first = gpu->runs[i].first, .count = gpu->runs[i].count};
    cuda->block.cell_count = (uint32_t)gpu->cell_count;
    FAROUT_TRY(farout_cuda_copy(cuda, cuda->block.cells, cuda->host_cells,
                                gpu->cell_count * sizeof *cuda->host_cells, error));
    farout_cuda_pack(&cuda->block);
    if (gpu->base.layout.with_rows)
        farout_cuda_move_lowest_first(&cuda->block, gpu->base.layout.k + 1);
    cudaMemsetAsync(cuda->suspects[0], 0xff,
                    divide_up(gpu->base.block_rows, WORD_BITS) * sizeof(uint32_t),
                    cuda->block.stream);
    struct counters counters;
    return farout_cuda_counters(cuda, &counters, error);
}

const struct grouping_steps farout_cuda_grouping = {list_rows, label, move, pack};
