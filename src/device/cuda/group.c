/* Groups a block a level at a time: the GPU splits every run that is too large for a cell, and the
 * host keeps the list of runs. One more level then orders the rows within each cell. */
#include "device/cuda/gpu.h"

enum { MAX_LEVELS = 6 };

static farout_status choose_map_frame(struct gpu *gpu, farout_error *error)
{
    size_t columns = gpu->base.columns, count = min_size(gpu->base.block_rows, MAP_SAMPLE);
    struct queries there = {gpu->batch.queries.records, count, columns, 0, false};
    struct queries here = {gpu->host_sample, count, columns, 0, false};
    farout_cuda_gather(&gpu->block, NULL, gpu->base.block_rows, count, 0, &there);
    FAROUT_TRY(
        farout_cuda_copy(gpu, here.records, there.records, count * query_bytes(&here), error));
    const double *rows[MAP_SAMPLE];
    for (size_t i = 0; i < count; i++)
        rows[i] = query_values(&here, i);
    gpu->block.map_scale = farout_map_frame(rows, count, columns, gpu->host_origin);
    return farout_cuda_copy(gpu, gpu->block.map_origin, gpu->host_origin, columns * sizeof(double),
                            error);
}

/* How many parts to split a run into, for parts of `target` rows; 0 to leave it. */
static uint32_t fanout_for(struct run run, size_t target)
{
    if (run.stuck || run.count < 2 * target)
        return 0;
    return (uint32_t)(target == NEIGHBOURHOOD_ROWS ? min_size(run.count / target, MAX_FANOUT)
                                                   : even_fanout(run.count, target, MAX_FANOUT));
}

/* Splits the runs. Leaves in `host_counts` the first place of each child of those that it split. */
static farout_status split_runs(struct gpu *gpu, size_t runs, size_t target, farout_error *error)
{
    struct level *level = &gpu->level;
    level->part_count = level->children = level->tiles = 0;
    for (size_t i = 0; i < runs; i++) {
        struct run run = gpu->runs[i];
        struct part part = {run.first, run.count, level->children, fanout_for(run, target),
                            level->tiles};
        if (part.fanout == 0)
            continue;
        gpu->host_parts[level->part_count++] = part;
        level->children += part.fanout;
        level->tiles += (uint32_t)divide_up(run.count, LABEL_ROWS);
    }
    if (level->part_count == 0)
        return FAROUT_OK;

    size_t count_bytes = level->children * sizeof *level->counts;
    FAROUT_TRY(farout_cuda_copy(gpu, level->parts, gpu->host_parts,
                                level->part_count * sizeof *level->parts, error));
    farout_cuda_train(&gpu->block, level);
    farout_cuda_label(&gpu->block, level);
    cudaMemcpyAsync(gpu->spare, gpu->block.order, gpu->base.block_rows * sizeof *gpu->spare,
                    cudaMemcpyDeviceToDevice, gpu->block.stream);
    FAROUT_TRY(farout_cuda_copy(gpu, gpu->host_counts, level->counts, count_bytes, error));
    for (size_t i = 0; i < level->part_count; i++) {
        uint32_t *counts = gpu->host_counts + gpu->host_parts[i].first_child;
        for (uint32_t c = 0, place = gpu->host_parts[i].first; c < gpu->host_parts[i].fanout; c++) {
            uint32_t count = counts[c];
            counts[c] = place;
            place += count;
        }
    }
    FAROUT_TRY(farout_cuda_copy(gpu, level->counts, gpu->host_counts, count_bytes, error));
    farout_cuda_move(&gpu->block, level, gpu->spare);
    return FAROUT_OK;
}

/* Appends to `next_runs`, or joins the last there if they are getting too many for their rows. */
static size_t append_run(struct gpu *gpu, size_t runs, struct run run)
{
    if (run.count == 0)
        return runs;
    if (runs > (size_t)run.first * SPARE_CELLS / gpu->cell_rows) {
        gpu->next_runs[runs - 1].count += run.count;
        gpu->next_runs[runs - 1].stuck = run.stuck;
        return runs;
    }
    gpu->next_runs[runs] = run;
    return runs + 1;
}

static void adopt_next_runs(struct gpu *gpu)
{
    struct run *runs = gpu->runs;
    gpu->runs = gpu->next_runs;
    gpu->next_runs = runs;
}

/* Replaces each run that was split by its children, and returns the new number of runs. */
static size_t replace_split_runs(struct gpu *gpu, size_t runs)
{
    size_t next = 0;
    const uint32_t *starts = gpu->host_counts;
    for (size_t i = 0; i < runs; i++) {
        struct run run = gpu->runs[i];
        uint32_t fanout = fanout_for(run, gpu->cell_rows);
        if (fanout == 0)
            next = append_run(gpu, next, run);
        for (uint32_t c = 0; c < fanout; c++) {
            uint32_t count = (c + 1 < fanout ? starts[c + 1] : run.first + run.count) - starts[c];
            next = append_run(gpu, next, (struct run){starts[c], count, count == run.count});
        }
        starts += fanout;
    }
    adopt_next_runs(gpu);
    return next;
}

/* Cuts up what k-means left too large, and returns the new number of runs. */
static size_t cut_large_runs(struct gpu *gpu, size_t runs)
{
    size_t next = 0;
    for (size_t i = 0; i < runs; i++) {
        struct run run = gpu->runs[i];
        size_t pieces = max_size(run.count / gpu->cell_rows, 1);
        for (size_t piece = 0; piece < pieces; piece++) {
            uint32_t start = (uint32_t)part_start(run.count, pieces, piece);
            uint32_t count = (uint32_t)part_start(run.count, pieces, piece + 1) - start;
            next = append_run(gpu, next, (struct run){run.first + start, count, run.stuck});
        }
    }
    adopt_next_runs(gpu);
    return next;
}

static farout_status make_cells(struct gpu *gpu, farout_error *error)
{
    size_t runs = 1;
    gpu->runs[0] = (struct run){0, (uint32_t)gpu->base.block_rows, false};
    for (size_t depth = 0; depth < MAX_LEVELS && !gpu->base.unindexed; depth++) {
        FAROUT_TRY(split_runs(gpu, runs, gpu->cell_rows, error));
        runs = replace_split_runs(gpu, runs);
    }
    runs = cut_large_runs(gpu, runs);
    if (!gpu->base.unindexed)
        FAROUT_TRY(split_runs(gpu, runs, NEIGHBOURHOOD_ROWS, error));

    for (size_t i = 0; i < runs; i++)
        gpu->host_cells[i] =
            (struct cell){.first = gpu->runs[i].first, .count = gpu->runs[i].count};
    gpu->block.cell_count = (uint32_t)runs;
    FAROUT_TRY(farout_cuda_copy(gpu, gpu->block.cells, gpu->host_cells,
                                runs * sizeof *gpu->host_cells, error));
    farout_cuda_pack(&gpu->block);
    if (gpu->base.layout.with_rows)
        farout_cuda_lead_with_lowest(&gpu->block, gpu->base.layout.k + 1);
    return FAROUT_OK;
}

farout_status farout_cuda_group(struct device *device, size_t slot, size_t count,
                                farout_error *error)
{
    struct gpu *gpu = (struct gpu *)device;
    FAROUT_TRY(farout_cuda_status(gpu, cudaStreamSynchronize(gpu->upload.stream), "receiving rows",
                                  error));
    gpu->block.values = gpu->slots[slot].values;
    gpu->block.rows = gpu->slots[slot].rows;
    gpu->block.cell_count = 0;
    gpu->block.unindexed = device->unindexed;

    struct counters counters;
    farout_cuda_list_marked(&gpu->block, NULL, (uint32_t)count, gpu->block.order,
                            gpu->batch.counters);
    FAROUT_TRY(farout_cuda_counters(gpu, &counters, error));
    device->suspects = device->block_rows = counters.listed;
    if (device->block_rows == 0)
        return FAROUT_OK;
    FAROUT_TRY(choose_map_frame(gpu, error));
    FAROUT_TRY(make_cells(gpu, error));
    cudaMemsetAsync(gpu->suspects[0], 0xff, divide_up(count, WORD_BITS) * sizeof(uint32_t),
                    gpu->block.stream);
    return farout_cuda_counters(gpu, &counters, error);
}
