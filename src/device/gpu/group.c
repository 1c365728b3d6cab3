/* Groups a block a level at a time: the GPU splits every run that is too large for a cell, and the
 * host keeps the list of runs. One more level then orders the rows within each cell. */
#include "device/gpu/gpu.h"

enum { MAX_LEVELS = 6 };

/* How many parts to split a run into, for parts of `target` rows; 0 to leave it. */
static uint32_t fanout_for(struct run run, size_t target)
{
    if (run.unsplittable || run.count < 2 * target)
        return 0;
    size_t centres = target == NEIGHBOURHOOD_ROWS ? run.count / target
                                                  : even_fanout(run.count, target, MAX_FANOUT);
    return (uint32_t)min_size(centres + run.sets_aside, MAX_FANOUT);
}

/* Splits the runs. Leaves in `counts` the first place of each child of those that it split. */
static farout_status split_runs(struct gpu *gpu, size_t runs, size_t target, farout_error *error)
{
    gpu->part_count = gpu->children = gpu->tiles = 0;
    for (size_t i = 0; i < runs; i++) {
        struct run run = gpu->runs[i];
        uint32_t fanout = fanout_for(run, target);
        if (fanout == 0)
            continue;
        struct part part = {run.first, run.count, gpu->children, fanout, fanout - run.sets_aside,
                            gpu->tiles};
        gpu->parts[gpu->part_count++] = part;
        gpu->children += part.fanout;
        gpu->tiles += (uint32_t)divide_up(run.count, gpu->label_rows);
    }
    if (gpu->part_count == 0)
        return FAROUT_OK;

    FAROUT_TRY(gpu->grouping->label(gpu, error));
    for (size_t i = 0; i < gpu->part_count; i++) {
        uint32_t *counts = gpu->counts + gpu->parts[i].first_child;
        for (uint32_t c = 0, place = gpu->parts[i].first; c < gpu->parts[i].fanout; c++) {
            uint32_t count = counts[c];
            counts[c] = place;
            place += count;
        }
    }
    return gpu->grouping->move(gpu, error);
}

/* Appends the run to `next_runs`. If that would be too many runs for the rows so far, it is merged
 * into the last one, so that `cell_capacity` always suffices. */
static size_t append_run(struct gpu *gpu, size_t runs, struct run run)
{
    if (run.count == 0)
        return runs;
    if (runs > (size_t)run.first * SPARE_CELLS / gpu->cell_rows) {
        gpu->next_runs[runs - 1].count += run.count;
        gpu->next_runs[runs - 1].unsplittable = run.unsplittable;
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
    const uint32_t *starts = gpu->counts;
    for (size_t i = 0; i < runs; i++) {
        struct run run = gpu->runs[i];
        uint32_t fanout = fanout_for(run, gpu->cell_rows);
        if (fanout == 0)
            next = append_run(gpu, next, run);
        for (uint32_t c = 0; c < fanout; c++) {
            uint32_t count = (c + 1 < fanout ? starts[c + 1] : run.first + run.count) - starts[c];
            next = append_run(gpu, next, (struct run){starts[c], count, count == run.count, false});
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
            next = append_run(gpu, next,
                              (struct run){run.first + start, count, run.unsplittable, false});
        }
    }
    adopt_next_runs(gpu);
    return next;
}

static farout_status make_cells(struct gpu *gpu, farout_error *error)
{
    size_t runs = 1;
    gpu->runs[0] = (struct run){0, (uint32_t)gpu->base.block_rows, false, true};
    for (size_t depth = 0; depth < MAX_LEVELS && !gpu->base.unindexed; depth++) {
        FAROUT_TRY(split_runs(gpu, runs, gpu->cell_rows, error));
        runs = replace_split_runs(gpu, runs);
    }
    runs = cut_large_runs(gpu, runs);
    if (!gpu->base.unindexed)
        FAROUT_TRY(split_runs(gpu, runs, NEIGHBOURHOOD_ROWS, error));
    gpu->cell_count = runs;
    return gpu->grouping->pack(gpu, error);
}

farout_status farout_gpu_group(struct device *device, size_t slot, size_t count,
                               farout_error *error)
{
    struct gpu *gpu = (struct gpu *)device;
    gpu->cell_count = gpu->tightened = 0;
    gpu->has_axes = false;
    FAROUT_TRY(gpu->grouping->list_rows(gpu, slot, count, error));
    device->suspects = device->block_rows;
    return device->block_rows ? make_cells(gpu, error) : FAROUT_OK;
}
