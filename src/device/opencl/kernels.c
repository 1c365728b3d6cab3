/* Builds the search kernels in the largest shape that the device's limits allow. */
#include "device/opencl/opencl.h"

#include <stdlib.h>

extern const char farout_opencl_cells_source[], farout_opencl_tile_source[];

enum {
    MOST_SIDE = 16,
    CPU_SIDE = 2, /* one core runs the whole group, and idle work-items cost it time */
    CPU_CELL_ROWS = 384,
    MOST_DEPTH = 32,
    OTHER_LOCAL_BYTES = 2048 /* beside a tile's stage, and what a driver may keep for itself */
};

static const char *const NAMES[KERNELS] = {
    "mark_present",      "list_marked",  "place_centres", "label_rows", "move_rows",   "pack_cells",
    "move_lowest_first", "clear_copies", "gather_rows",   "find_axes",  "plan_routes", "pick_cells",
    "make_probes",       "raise_cuts",   "count_near",    "list_near"};

/* The columns of a tile's stage. Selecting needs at least `side` of them. */
static size_t depth_for(const struct opencl_handle *handle, size_t side)
{
    size_t bytes = handle->local_limit - min_size(handle->local_limit, OTHER_LOCAL_BYTES);
    return min_size(bytes / (2 * side * LANE_ROWS * sizeof(float)), MOST_DEPTH);
}

static farout_status build(struct opencl *opencl, size_t side, farout_error *error)
{
    struct metric metric = opencl->gpu.model.chords.metric;
    char flags[128];
    cl_program cells, tile;
    int length = snprintf(flags, sizeof flags, "-DSIDE=%zu", side);
    FAROUT_TRY(
        farout_opencl_program(&opencl->handle, farout_opencl_cells_source, flags, &cells, error));
    /* Two work-groups then share a processor, and one computes while the other loads. */
    bool nvidia = farout_opencl_has(opencl->handle.device, "cl_nv_compiler_options");
    snprintf(flags + length, sizeof flags - (size_t)length, " -DDEPTH=%zu -DMETRIC=%d%s",
             depth_for(&opencl->handle, side),
             (int)(metric_is_quadratic(metric) ? METRIC_EUCLIDEAN : metric.kind),
             nvidia ? " -cl-nv-maxrregcount=128" : "");
    FAROUT_TRY(
        farout_opencl_program(&opencl->handle, farout_opencl_tile_source, flags, &tile, error));

    farout_queue_close(&opencl->queue);
    FAROUT_TRY(farout_queue_open(&opencl->queue, &opencl->handle, error));
    for (size_t i = 0; i < KERNELS; i++)
        opencl->kernels[i] =
            farout_queue_kernel(&opencl->queue, i < MAKE_PROBES ? cells : tile, NAMES[i]);
    return farout_queue_wait(&opencl->queue, "starting", error);
}

/* Sets the size of the cells, and returns the side to try first. A simulator can afford only tiny
 * blocks, so tests may shrink both. */
static size_t choose_shape(struct opencl *opencl)
{
    bool is_cpu = opencl->handle.is_cpu;
    const char *side = getenv("FAROUT_OPENCL_SIDE"), *rows = getenv("FAROUT_OPENCL_CELL_ROWS");
    opencl->gpu.most_cell_rows = is_cpu ? CPU_CELL_ROWS : MOST_CELL_ROWS;
    if (rows)
        opencl->gpu.most_cell_rows = clamp_size(strtoul(rows, NULL, 10), 4, MOST_CELL_ROWS);
    if (side)
        return clamp_size(strtoul(side, NULL, 10), 1, MOST_SIDE);
    return is_cpu ? CPU_SIDE : MOST_SIDE;
}

farout_status farout_opencl_build(struct opencl *opencl, farout_error *error)
{
    /* A kernel's own limit may be below the device's, and shows only once it is built. */
    size_t limit = opencl->handle.group_limit;
    for (size_t side = choose_shape(opencl); side > 0; side /= 2) {
        if (side * side > limit || depth_for(&opencl->handle, side) < side)
            continue;
        FAROUT_TRY(build(opencl, side, error));
        limit = opencl->queue.group_limit;
        if (side * side > limit)
            continue;
        opencl->side = side;
        opencl->group = opencl->gpu.label_rows = side * side;
        opencl->tile = side * LANE_ROWS;
        return FAROUT_OK;
    }
    return FAROUT_FAIL(error, FAROUT_ERROR_DEVICE,
                       "cannot use opencl:%d: it has too little local memory",
                       opencl->handle.index);
}
