/* Screens a block and tightens queries, as sequences of a GPU's steps. */
#include "device/gpu/gpu.h"

/* A suspect counts neighbours in its nearest cells: one in SCREEN_DIVISOR of all the cells. A small
 * block has few cells, and then it takes SCREEN_CELLS of them, but no more than a quarter. */
enum { SCREEN_DIVISOR = 64, SCREEN_CELLS = 16 };

/* The rounds of device/route.h, over at most `allowed` cells. */
static farout_status run_rounds(struct gpu *gpu, const struct query_batch *batch, size_t allowed,
                                farout_error *error)
{
    FAROUT_TRY(gpu->searching->begin(gpu, batch, error));
    bool any = true;
    for (size_t seen = 0, cells; any; seen += cells) {
        cells = round_cells(seen, allowed);
        FAROUT_TRY(
            gpu->searching->round(gpu, batch, min_size(cells, gpu->cell_count), &any, error));
    }
    return gpu->searching->end(gpu, batch, error);
}

/* The size of the next batch: all `count` queries if they fit, or else an equal part of them. */
static size_t next_batch(const struct gpu *gpu, size_t count)
{
    size_t routable = gpu->route_capacity / gpu->cell_count / BATCH_STEP * BATCH_STEP;
    return equal_part(count, min_size(routable, gpu->batch_capacity));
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
    size_t suspects = gpu->base.suspects, cells = gpu->cell_count;
    size_t allowed = max_size(cells / SCREEN_DIVISOR, min_size(cells / 4, SCREEN_CELLS));
    if (allowed < ROUND_GROWTH)
        return FAROUT_OK;
    struct query_batch batch = {COUNT, goal, gpu->base.layout, 0};
    for (; batch.first_suspect < suspects; batch.first_suspect += batch.queries.count) {
        batch.queries.count = next_batch(gpu, suspects - batch.first_suspect);
        FAROUT_TRY(run_rounds(gpu, &batch, allowed, error));
    }
    return gpu->searching->list_suspects(gpu, error);
}

farout_status farout_gpu_screen(struct device *device, const struct goal *goal, farout_error *error)
{
    struct gpu *gpu = (struct gpu *)device;
    if (device->suspects == 0)
        return FAROUT_OK;
    gpu->searching->clear_copies(gpu, goal);
    if (goal_radius(goal) == 0 || !has_upper_cutoff(gpu->model.chords.metric))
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
    gpu->tightened += reach == ALL_ROWS ? queries->count : 0;
    if (!gpu->has_axes && gpu->cell_count > 1 && gpu->tightened >= AXES_COST * gpu->cell_count &&
        gpu->cell_count * gpu->cell_count <= gpu->axis_capacity) {
        gpu->searching->find_axes(gpu);
        gpu->has_axes = true;
    }
    for (size_t first = 0, count; first < queries->count && device->block_rows; first += count) {
        count = next_batch(gpu, queries->count - first);
        struct query_batch batch = {TIGHTEN, goal, queries_slice(queries, first, count), 0};
        FAROUT_TRY(run_rounds(gpu, &batch, allowed, error));
    }
    return FAROUT_OK;
}
