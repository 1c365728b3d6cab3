/* The OpenCL search device: its memory, and its table of operations. */
#include "device/opencl/opencl.h"

#include <stdlib.h>

#define MOST_HITS ((size_t)1 << 22)
#define MOST_TASKS ((size_t)1 << 15) /* so that a panel's hits from each fit the counter */
#define MOST_GATHERED (32 * MIB)

/* The arrays that have a copy on the host get a fraction of its budget, so they never limit the
 * size of the block. */
static void choose_sizes(struct opencl *opencl, size_t rows)
{
    struct gpu *gpu = &opencl->gpu;
    size_t columns = gpu->base.columns, tile = opencl->tile;
    size_t limit = min_size(opencl->handle.memory_limit, 4 * opencl->handle.buffer_limit);
    size_t bytes = farout_gpu_size(gpu, rows, limit, (columns + 2) * sizeof(double),
                                   sizeof(uint16_t) + sizeof(uint32_t));
    size_t host_bytes = farout_budget_limit(gpu->base.job->budget) / 64;
    gpu->batch_capacity = clamp_size(host_bytes / sizeof(double), BATCH_STEP, gpu->batch_capacity);
    gpu->route_capacity = min_size(gpu->route_capacity, gpu->batch_capacity * gpu->cell_capacity);

    size_t tasks = min_size(bytes / (tile * (columns + 3) * sizeof(float)), rows);
    opencl->task_capacity =
        clamp_size(min_size(tasks, host_bytes / sizeof(struct tile_task)), 1, MOST_TASKS);
    opencl->hit_capacity = clamp_size(min_size(bytes / 8, 256 * rows), tile * tile, MOST_HITS);
    size_t gathered = min_size(min_size(bytes, host_bytes), MOST_GATHERED) / (gpu->row_bytes + 12);
    opencl->gather_capacity = clamp_size(gathered, CENTRE_SAMPLE, opencl->hit_capacity);
    opencl->block.cell_stride = (uint32_t)gpu->cell_capacity + CENTRE_PADDING;
    opencl->block.child_stride = (uint32_t)gpu->child_capacity + CENTRE_PADDING;
}

#define TAKE(buffer, count, type)                                                                  \
    (opencl->buffer = farout_queue_buffer(queue, (count) * sizeof(type)))

/* These are read in whole panels or runs, so they must never hold leftovers. */
#define TAKE_ZEROED(buffer, count)                                                                 \
    farout_queue_fill(queue, TAKE(buffer, count, float), (count) * sizeof(float), 0)

static void lay_out_device(struct opencl *opencl, size_t slots, size_t rows)
{
    choose_sizes(opencl, rows);
    struct opencl_queue *queue = &opencl->queue;
    const struct gpu *gpu = &opencl->gpu;
    size_t columns = gpu->base.columns, places = round_up(rows, opencl->tile);
    for (size_t i = 0; i < slots; i++) {
        TAKE(slots[i].values, rows * gpu->row_bytes, char);
        TAKE(slots[i].rows, rows, int64_t);
    }
    TAKE(order, rows, uint32_t);
    TAKE(suspects, rows, uint32_t);
    TAKE(marks, places, uint8_t);
    TAKE_ZEROED(panels, places * columns);
    TAKE_ZEROED(half_squares, places);

    TAKE(cells, gpu->cell_capacity, struct cell_info);
    TAKE(centres, gpu->cell_capacity * columns, double);
    TAKE_ZEROED(map, opencl->block.cell_stride * columns);
    TAKE(map_radii, gpu->cell_capacity, float);
    TAKE(picker_counts, gpu->cell_capacity, uint32_t);
    TAKE(axes, max_size(gpu->axis_capacity, 1), struct axis);
    TAKE(origin, columns, double);
    TAKE(counters, COUNTERS, uint32_t);
    TAKE(parts, gpu->cell_capacity, struct part);
    TAKE_ZEROED(child_centres, opencl->block.child_stride * columns);
    TAKE(child_counts, gpu->child_capacity, uint32_t);

    TAKE(queries, gpu->batch_capacity * columns, double);
    TAKE(bounds, 2 * gpu->batch_capacity, double);
    TAKE(reaches, gpu->batch_capacity, float);
    TAKE(found, gpu->batch_capacity, uint32_t);
    TAKE(anchors, gpu->batch_capacity, struct anchor);
    TAKE(routes, gpu->route_capacity, uint16_t);
    TAKE(pickers, gpu->route_capacity, uint32_t);

    TAKE(tasks, opencl->task_capacity, struct tile_task);
    TAKE(probes, opencl->task_capacity * opencl->tile * columns, float);
    TAKE(cutoffs, opencl->task_capacity * opencl->tile, struct probe_cutoff);
    TAKE(hit_queries, opencl->hit_capacity, uint32_t);
    TAKE(hit_places, opencl->hit_capacity, uint32_t);
    TAKE(gathered_values, opencl->gather_capacity * gpu->row_bytes, char);
    TAKE(gathered_rows, opencl->gather_capacity, int64_t);
}

/* Returns the bytes used. */
static size_t lay_out_host(struct opencl *opencl, char *memory)
{
    struct arena arena = {memory, 0};
    struct gpu *gpu = &opencl->gpu;
    size_t centres = max_size(opencl->gather_capacity / CENTRE_SAMPLE, MAP_SAMPLE);
    farout_gpu_lay_out_host(gpu, &arena);
    ARENA_TAKE(&arena, opencl->host.cells, gpu->cell_capacity);
    ARENA_TAKE(&arena, opencl->host.picker_counts, gpu->cell_capacity);
    ARENA_TAKE(&arena, opencl->host.map_radii, gpu->cell_capacity);
    ARENA_TAKE(&arena, opencl->host.reaches, gpu->batch_capacity);
    ARENA_TAKE(&arena, opencl->host.bounds, 2 * gpu->batch_capacity);
    ARENA_TAKE(&arena, opencl->host.origin, gpu->base.columns);
    ARENA_TAKE(&arena, opencl->host.extents, gpu->cell_capacity);
    ARENA_TAKE(&arena, opencl->host.centres, centres * gpu->base.columns);
    ARENA_TAKE(&arena, opencl->host.tasks, opencl->task_capacity);
    ARENA_TAKE(&arena, opencl->host.indices, opencl->gather_capacity);
    ARENA_TAKE(&arena, opencl->host.values, opencl->gather_capacity * gpu->row_bytes);
    ARENA_TAKE(&arena, opencl->host.rows, opencl->gather_capacity);
    return arena.used;
}

/* A copy whose queue holds only the sizes of the buffers. */
static struct opencl measure(const struct device *device, size_t slots, size_t rows)
{
    struct opencl trial = *(const struct opencl *)device;
    trial.queue = (struct opencl_queue){0};
    lay_out_device(&trial, slots, rows);
    return trial;
}

static bool block_fits(const void *context, size_t rows)
{
    const struct capacity_request *request = context;
    struct opencl trial = measure(request->device, request->slots, rows);
    return farout_queue_fits(&trial.queue, &trial.handle) &&
           lay_out_host(&trial, NULL) <= request->host_bytes / 2; /* the rest is for the lanes */
}

static size_t capacity(const struct device *device, size_t slots, size_t host_bytes)
{
    struct capacity_request request = {device, slots, host_bytes};
    return largest_fitting(MAX_BLOCK_ROWS, block_fits, &request);
}

static farout_status reserve(struct device *device, size_t slots, size_t block_rows,
                             farout_error *error)
{
    struct opencl *opencl = (struct opencl *)device, trial = measure(device, slots, block_rows);
    struct job *job = device->job;
    FAROUT_TRY(farout_queue_check_fit(&trial.queue, &opencl->handle, error));
    lay_out_device(opencl, slots, block_rows);
    FAROUT_TRY(farout_queue_wait(&opencl->queue, "allocating memory", error));
    device->peak_memory = opencl->queue.bytes;

    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, opencl->memory, lay_out_host(opencl, NULL), error));
    lay_out_host(opencl, opencl->memory);
    FAROUT_TRY(farout_opencl_upload_open(&opencl->upload, &opencl->handle, job,
                                         opencl->gpu.row_bytes, divide_up(block_rows, job->threads),
                                         error));
    device->piece_rows = opencl->upload.piece_rows;
    return FAROUT_OK;
}

static farout_status open_piece(struct device *device, struct piece *piece, farout_error *error)
{
    return farout_opencl_take(&((struct opencl *)device)->upload, piece, error);
}

static farout_status close_piece(struct device *device, const struct piece *piece,
                                 farout_error *error)
{
    const struct opencl *opencl = (struct opencl *)device;
    return farout_opencl_send(&opencl->upload, piece, opencl->slots[piece->slot], error);
}

static void close_opencl(struct device *device)
{
    struct opencl *opencl = (struct opencl *)device;
    farout_opencl_upload_close(&opencl->upload);
    farout_queue_close(&opencl->queue);
    farout_release(opencl->memory);
    free(opencl);
}

static const struct device_ops OPS = {
    .capacity = capacity,
    .reserve = reserve,
    .open_piece = open_piece,
    .close_piece = close_piece,
    .group = farout_gpu_group,
    .screen = farout_gpu_screen,
    .fetch = farout_opencl_fetch,
    .tighten = farout_gpu_tighten,
    .close = close_opencl,
};

farout_status farout_opencl_open_search(const struct device *base, int index,
                                        struct device **device, farout_error *error)
{
    struct opencl_handle handle;
    struct gpu gpu = {.grouping = &farout_opencl_grouping, .searching = &farout_opencl_searching};
    FAROUT_TRY(farout_opencl_start(&handle, index, base->job, error));
    FAROUT_TRY(farout_gpu_init(&gpu, base, float_filter(base->columns), "opencl", index, error));
    gpu.base.ops = &OPS;
    memcpy(gpu.base.name, handle.name, sizeof handle.name);
    struct opencl *opencl = malloc(sizeof *opencl);
    if (!opencl)
        return FAROUT_FAIL_MEMORY(error);
    *opencl = (struct opencl){
        .gpu = gpu,
        .handle = handle,
        .block = {.columns = (uint32_t)base->columns, .is_float64 = base->type == FAROUT_FLOAT64}};
    farout_status status = farout_opencl_build(opencl, error);
    if (status != FAROUT_OK) {
        close_opencl(&opencl->gpu.base);
        return status;
    }
    *device = &opencl->gpu.base;
    return FAROUT_OK;
}
