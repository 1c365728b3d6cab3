/* The dense operations through OpenCL. Each turn has its own queue and pinned buffer, so one tile
 * is computed while another is copied back, the host consumes a third, and rows are uploaded. */
#include "device/gpu/gpu.h"
#include "device/opencl/dense_params.h"
#include "device/opencl/upload.h"
#include "metric/total.h"

#include <stdlib.h>

#define DOING "computing distances"

enum { MOST_SIDE = 16 };

extern const char farout_opencl_dense_source[];

struct turn {
    struct opencl_queue queue;
    cl_kernel kernel;
    cl_mem values;
};

struct dense_opencl {
    struct dense base;
    struct opencl_handle handle;
    struct opencl_upload upload;
    struct opencl_queue owner; /* of the buffers */
    size_t side;               /* see dense.cl */
    struct opencl_slot slots[MOST_SLOTS];
    struct turn turns[MOST_TURNS];
};

/* Returns the bytes of one tile. */
static size_t lay_out(struct dense_opencl *opencl, struct dense_size size)
{
    struct dense *base = &opencl->base;
    size_t tile_bytes = farout_gpu_lay_out_tile(base, size);
    for (size_t i = 0; i < size.slots; i++)
        opencl->slots[i] = (struct opencl_slot){
            farout_queue_buffer(&opencl->owner, size.side * base->columns * type_bytes(base->type)),
            farout_queue_buffer(&opencl->owner, size.side * sizeof(int64_t))};
    for (size_t i = 0; i < MOST_TURNS; i++)
        opencl->turns[i].values = farout_queue_buffer(&opencl->owner, tile_bytes);
    return tile_bytes;
}

static bool fits(const struct dense *dense, struct dense_size size, size_t host_bytes)
{
    struct dense_opencl trial = *(const struct dense_opencl *)dense;
    size_t tile_bytes = lay_out(&trial, size);
    return farout_queue_fits(&trial.owner, &trial.handle) &&
           MOST_TURNS * tile_bytes <= host_bytes / 2; /* the rest is for lanes */
}

static farout_status reserve(struct dense *dense, struct dense_size size, farout_error *error)
{
    struct dense_opencl *opencl = (struct dense_opencl *)dense;
    size_t tile_bytes = lay_out(opencl, size);
    FAROUT_TRY(farout_queue_check_fit(&opencl->owner, &opencl->handle, error));
    FAROUT_TRY(farout_queue_open(&opencl->owner, &opencl->handle, error));
    lay_out(opencl, size);
    FAROUT_TRY(farout_queue_wait(&opencl->owner, "allocating memory", error));
    dense->peak_memory = opencl->owner.bytes;
    for (size_t i = 0; i < MOST_TURNS; i++)
        FAROUT_TRY(
            farout_queue_pin(&opencl->turns[i].queue, dense->job->budget, tile_bytes, error));
    FAROUT_TRY(farout_opencl_upload_open(&opencl->upload, &opencl->handle, dense->job,
                                         dense->columns * type_bytes(dense->type),
                                         farout_gpu_dense_piece_rows(dense, size), error));
    dense->piece_rows = opencl->upload.piece_rows;
    return FAROUT_OK;
}

static farout_status open_piece(struct dense *dense, struct piece *piece, farout_error *error)
{
    return farout_opencl_take(&((struct dense_opencl *)dense)->upload, piece, error);
}

static farout_status close_piece(struct dense *dense, const struct piece *piece,
                                 farout_error *error)
{
    const struct dense_opencl *opencl = (struct dense_opencl *)dense;
    return farout_opencl_send(&opencl->upload, piece, opencl->slots[piece->slot], error);
}

static farout_status start(struct dense *dense, const struct tile *tile, farout_error *error)
{
    struct dense_opencl *opencl = (struct dense_opencl *)dense;
    struct turn *turn = &opencl->turns[tile->turn];
    struct opencl_queue *queue = &turn->queue;
    struct opencl_slot left = opencl->slots[tile->left], right = opencl->slots[tile->right];
    size_t square = 4 * opencl->side, item = type_bytes(dense->precision);
    struct dense_params params = {
        .p = dense->metric.p,
        .bandwidth = dense->bandwidth,
        .least = least_total(dense->metric, dense->type, tile->smallest, LEAST_DOUBLE_TOTAL),
        .metric = dense->metric.kind,
        .columns = (uint32_t)dense->columns,
        .is_float64 = dense->type == FAROUT_FLOAT64,
        .float64_distances = dense->precision == FAROUT_FLOAT64,
        .height = (uint32_t)tile->height,
        .width = (uint32_t)tile->width,
        .pitch = (uint32_t)dense->pitch,
        .diagonal = tile->left == tile->right,
        .across = dense->bandwidth ? 1 : (uint32_t)divide_up(tile->width, square)};
    farout_queue_follow(queue, &opencl->upload.queue);
    farout_queue_run(queue, turn->kernel, divide_up(tile->height, square) * params.across,
                     opencl->side * opencl->side,
                     (const struct argument[]){ARGUMENT(params),
                                               ARGUMENT(left.values),
                                               ARGUMENT(left.rows),
                                               ARGUMENT(right.values),
                                               ARGUMENT(right.rows),
                                               ARGUMENT(turn->values),
                                               {0}});
    size_t bytes = tile->height * (dense->bandwidth ? 1 : dense->pitch) * item;
    if (!queue->failure)
        queue->failure = farout_cl.EnqueueReadBuffer(queue->commands, turn->values, CL_FALSE, 0,
                                                     bytes, queue->pinned_memory, 0, NULL, NULL);
    if (!queue->failure)
        queue->failure = farout_cl.Flush(queue->commands);
    return farout_opencl_status(&opencl->handle, queue->failure, DOING, error);
}

static farout_status finish(struct dense *dense, const struct tile *tile, const void **values,
                            farout_error *error)
{
    struct opencl_queue *queue = &((struct dense_opencl *)dense)->turns[tile->turn].queue;
    *values = queue->pinned_memory;
    FAROUT_TRY(farout_queue_wait(queue, DOING, error));
    return farout_monitor_check(dense->job->monitor, error);
}

static void close_opencl(struct dense *dense)
{
    struct dense_opencl *opencl = (struct dense_opencl *)dense;
    for (size_t i = 0; i < MOST_TURNS; i++)
        farout_queue_close(&opencl->turns[i].queue);
    farout_opencl_upload_close(&opencl->upload);
    farout_queue_close(&opencl->owner);
    free(opencl);
}

static const struct dense_ops OPS = {.fits = fits,
                                     .reserve = reserve,
                                     .open_piece = open_piece,
                                     .close_piece = close_piece,
                                     .start = start,
                                     .finish = finish,
                                     .close = close_opencl};

static farout_status build(struct dense_opencl *opencl, farout_error *error)
{
    char flags[64];
    cl_program program;
    snprintf(flags, sizeof flags, "-DFAROUT_FLOAT64_KERNELS -DSIDE=%zu", opencl->side);
    FAROUT_TRY(
        farout_opencl_program(&opencl->handle, farout_opencl_dense_source, flags, &program, error));
    for (struct turn *turn = opencl->turns; turn < opencl->turns + MOST_TURNS; turn++) {
        farout_queue_close(&turn->queue);
        FAROUT_TRY(farout_queue_open(&turn->queue, &opencl->handle, error));
        turn->kernel = farout_queue_kernel(&turn->queue, program, "fill_tile");
        FAROUT_TRY(farout_queue_wait(&turn->queue, "starting", error));
    }
    return FAROUT_OK;
}

/* Builds the kernel for the largest side that both the device and the built kernel allow. */
static farout_status build_largest(struct dense_opencl *opencl, farout_error *error)
{
    size_t limit = opencl->handle.group_limit;
    for (opencl->side = MOST_SIDE; opencl->side > 0; opencl->side /= 2) {
        size_t items = opencl->side * opencl->side;
        size_t doubles = (size_t)2 * DENSE_DEPTH * (4 * opencl->side + 1) + 4 * items;
        if (items > limit || doubles * sizeof(double) > opencl->handle.local_limit)
            continue;
        FAROUT_TRY(build(opencl, error));
        limit = opencl->turns[0].queue.group_limit;
        if (items <= limit)
            return FAROUT_OK;
    }
    return FAROUT_FAIL(error, FAROUT_ERROR_DEVICE,
                       "cannot use opencl:%d: it has too little local memory",
                       opencl->handle.index);
}

farout_status farout_opencl_open_dense(const struct dense *base, int index, struct dense **dense,
                                       farout_error *error)
{
    struct opencl_handle handle;
    FAROUT_TRY(farout_opencl_start(&handle, index, base->job, error));
    if (!handle.has_float64) {
        farout_monitor_notice(base->job->monitor,
                              "%s has no float64, so the host computes these distances",
                              handle.name);
        return farout_cpu_open_dense(base, 0, dense, error);
    }
    struct dense_opencl *opencl = malloc(sizeof *opencl);
    if (!opencl)
        return FAROUT_FAIL_MEMORY(error);
    *opencl = (struct dense_opencl){.base = *base, .handle = handle};
    farout_gpu_dense_init(&opencl->base, &OPS, handle.name);
    farout_status status = build_largest(opencl, error);
    if (status != FAROUT_OK) {
        close_opencl(&opencl->base);
        return status;
    }
    *dense = &opencl->base;
    return FAROUT_OK;
}
