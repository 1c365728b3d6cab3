/* Screens a block and tightens queries, as sequences of a GPU's steps. */
#include "device/gpu/gpu.h"

/* A suspect counts in the nearest cells, up to this part of them all. */
enum { SCREEN_SHARE = 64 };

/* The rounds of device/route.h, over at most `allowed` cells. */
static farout_status run_errand(struct gpu *gpu, const struct errand *errand, size_t allowed,
                                farout_error *error)
{
    FAROUT_TRY(gpu->searching->begin(gpu, errand, error));
    bool any = true;
    for (size_t seen = 0, cells; any; seen += cells) {
        cells = round_cells(seen, allowed);
        FAROUT_TRY(
            gpu->searching->round(gpu, errand, min_size(cells, gpu->cell_count), &any, error));
    }
    return gpu->searching->end(gpu, errand, error);
}

/* As many of `count` queries as fit, in equal parts if they do not all. */
static size_t next_batch(const struct gpu *gpu, size_t count)
{
    size_t routable = gpu->route_capacity / gpu->cell_count / BATCH_STEP * BATCH_STEP;
    return divide_up(count, divide_up(count, min_size(routable, gpu->batch_capacity)));
}

static farout_status count_in_own_cell(struct gpu *gpu, const struct goal *goal, size_t margin,
                                       farout_error *error)
{
    FAROUT_TRY(gpu->searching->count_in_own_cell(gpu, goal, min_size(margin, UINT32_MAX), error));
    return gpu->searching->list_suspects(gpu, error);
}

static farout_status count_in_nearest_cells(struct gpu *gpu, const struct goal *goal,
                                            farout_error *error)
{
    size_t suspects = gpu->base.suspects, allowed = gpu->cell_count / SCREEN_SHARE;
    if (allowed < ROUND_GROWTH)
        return FAROUT_OK;
    struct errand errand = {COUNT, goal, gpu->base.layout, 0};
    for (; errand.first_suspect < suspects; errand.first_suspect += errand.queries.count) {
        errand.queries.count = next_batch(gpu, suspects - errand.first_suspect);
        FAROUT_TRY(run_errand(gpu, &errand, allowed, error));
    }
    return gpu->searching->list_suspects(gpu, error);
}

farout_status farout_gpu_screen(struct device *device, const struct goal *goal, farout_error *error)
{
    struct gpu *gpu = (struct gpu *)device;
    if (device->suspects == 0)
        return FAROUT_OK;
    gpu->searching->clear_copies(gpu, goal);
    if (goal_radius(goal) == 0 || !has_upper_gauge(gpu->gauges.chords.metric))
        return gpu->searching->list_suspects(gpu, error);
    if (device->suspects > device->block_rows / 16)
        FAROUT_TRY(count_in_own_cell(gpu, goal, NEIGHBOURHOOD_ROWS + 4 * goal->k, error));
    FAROUT_TRY(count_in_own_cell(gpu, goal, SIZE_MAX, error));
    return count_in_nearest_cells(gpu, goal, error);
}

farout_status farout_gpu_tighten(struct device *device, const struct queries *queries,
                                 const struct goal *goal, size_t reach, farout_error *error)
{
    struct gpu *gpu = (struct gpu *)device;
    size_t allowed = reach == ALL_ROWS ? SIZE_MAX : divide_up(reach, gpu->cell_rows);
    for (size_t first = 0, count; first < queries->count && device->block_rows; first += count) {
        count = next_batch(gpu, queries->count - first);
        struct errand errand = {TIGHTEN, goal, queries_slice(queries, first, count), 0};
        FAROUT_TRY(run_errand(gpu, &errand, allowed, error));
    }
    return FAROUT_OK;
}
