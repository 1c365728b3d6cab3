/* The dense operations through CUDA. Each turn has its own stream and pinned buffer, so one tile is
 * computed while another is copied back, the host consumes a third, and rows are uploaded. */
#include "device/cuda/handle.h"
#include "device/gpu/gpu.h"

#include <sched.h>
#include <stdlib.h>

#define DOING "computing distances"

struct turn {
    cudaStream_t stream;
    char *values, *pinned;
};

struct dense_gpu {
    struct dense base;
    struct cuda_handle handle;
    struct upload upload;
    cudaEvent_t uploaded;
    char *memory, *pinned;
    size_t pinned_bytes;
    struct cuda_slot slots[MOST_SLOTS];
    struct turn turns[MOST_TURNS];
};

/* These two return the bytes used. */
static size_t lay_out_device(struct dense_gpu *gpu, char *memory, struct dense_size size)
{
    struct arena arena = {memory, 0};
    struct dense *base = &gpu->base;
    farout_gpu_lay_out_tile(base, size);
    for (size_t i = 0; i < size.slots; i++) {
        ARENA_TAKE(&arena, gpu->slots[i].values, size.side * gpu->upload.row_bytes);
        ARENA_TAKE(&arena, gpu->slots[i].rows, size.side);
    }
    size_t lines = base->bandwidth ? divide_up(size.side, SQUARE_ROWS) : size.side;
    for (size_t i = 0; i < MOST_TURNS; i++)
        ARENA_TAKE(&arena, gpu->turns[i].values, lines * base->pitch * type_bytes(base->precision));
    return arena.used;
}

static size_t lay_out_host(struct dense_gpu *gpu, char *memory, struct dense_size size)
{
    struct arena arena = {memory, 0};
    size_t bytes = farout_gpu_lay_out_tile(&gpu->base, size);
    for (size_t i = 0; i < MOST_TURNS; i++)
        ARENA_TAKE(&arena, gpu->turns[i].pinned, bytes);
    return arena.used;
}

static bool fits(const struct dense *dense, struct dense_size size, size_t host_bytes)
{
    struct dense_gpu trial = *(const struct dense_gpu *)dense;
    return lay_out_device(&trial, NULL, size) <= trial.handle.memory_limit &&
           lay_out_host(&trial, NULL, size) <= host_bytes / 2; /* the rest is for the lanes */
}

static farout_status reserve(struct dense *dense, struct dense_size size, farout_error *error)
{
    struct dense_gpu *gpu = (struct dense_gpu *)dense;
    FAROUT_TRY(
        farout_cuda_allocate(&gpu->handle, lay_out_device(gpu, NULL, size), &gpu->memory, error));
    dense->peak_memory = lay_out_device(gpu, gpu->memory, size);

    size_t bytes = lay_out_host(gpu, NULL, size);
    FAROUT_TRY(farout_budget_charge(dense->job->budget, bytes, error));
    gpu->pinned_bytes = bytes;
    cudaError_t result = cudaMallocHost((void **)&gpu->pinned, bytes);
    lay_out_host(gpu, gpu->pinned, size);
    if (result == cudaSuccess)
        result = cudaEventCreateWithFlags(&gpu->uploaded, cudaEventDisableTiming);
    for (size_t i = 0; i < MOST_TURNS && result == cudaSuccess; i++)
        result = cudaStreamCreateWithFlags(&gpu->turns[i].stream, cudaStreamNonBlocking);
    FAROUT_TRY(farout_cuda_status(&gpu->handle, result, "allocating pinned memory", error));

    FAROUT_TRY(farout_upload_open(&gpu->upload, farout_gpu_dense_piece_rows(dense, size), error));
    dense->piece_rows = gpu->upload.piece_rows;
    return FAROUT_OK;
}

static farout_status open_piece(struct dense *dense, struct piece *piece, farout_error *error)
{
    return farout_upload_take(&((struct dense_gpu *)dense)->upload, piece, error);
}

static farout_status close_piece(struct dense *dense, const struct piece *piece,
                                 farout_error *error)
{
    const struct dense_gpu *gpu = (struct dense_gpu *)dense;
    return farout_upload_send(&gpu->upload, piece, gpu->slots[piece->slot], error);
}

static farout_status start(struct dense *dense, const struct tile *tile, farout_error *error)
{
    const struct dense_gpu *gpu = (struct dense_gpu *)dense;
    const struct turn *turn = &gpu->turns[tile->turn];
    cudaError_t result = cudaEventRecord(gpu->uploaded, gpu->upload.stream);
    if (result == cudaSuccess)
        result = cudaStreamWaitEvent(turn->stream, gpu->uploaded, 0);
    FAROUT_TRY(farout_cuda_status(&gpu->handle, result, DOING, error));
    farout_cuda_dense_tile(&(struct gpu_tile){.metric = dense->metric,
                                              .type = dense->type,
                                              .precision = dense->precision,
                                              .bandwidth = dense->bandwidth,
                                              .smallest = tile->smallest,
                                              .left = gpu->slots[tile->left],
                                              .right = gpu->slots[tile->right],
                                              .height = (uint32_t)tile->height,
                                              .width = (uint32_t)tile->width,
                                              .columns = dense->columns,
                                              .pitch = dense->pitch,
                                              .values = turn->values},
                           turn->stream);
    result = cudaGetLastError();
    size_t item = type_bytes(dense->precision), pitch = dense->pitch * item;
    size_t lines = dense->bandwidth ? 1 : tile->height;
    size_t length = dense->bandwidth ? tile->height : tile->width;
    if (result == cudaSuccess)
        result = cudaMemcpy2DAsync(turn->pinned, pitch, turn->values, pitch, length * item, lines,
                                   cudaMemcpyDeviceToHost, turn->stream);
    return farout_cuda_status(&gpu->handle, result, DOING, error);
}

static farout_status finish(struct dense *dense, const struct tile *tile, const void **values,
                            farout_error *error)
{
    const struct dense_gpu *gpu = (struct dense_gpu *)dense;
    const struct turn *turn = &gpu->turns[tile->turn];
    *values = turn->pinned;
    cudaError_t result;
    while ((result = cudaStreamQuery(turn->stream)) == cudaErrorNotReady) {
        FAROUT_TRY(farout_monitor_check(dense->job->monitor, error));
        sched_yield();
    }
    return farout_cuda_status(&gpu->handle, result, DOING, error);
}

static void close_gpu(struct dense *dense)
{
    struct dense_gpu *gpu = (struct dense_gpu *)dense;
    for (size_t i = 0; i < MOST_TURNS && gpu->turns[i].stream; i++) {
        cudaStreamSynchronize(gpu->turns[i].stream);
        cudaStreamDestroy(gpu->turns[i].stream);
    }
    farout_upload_close(&gpu->upload);
    if (gpu->uploaded)
        cudaEventDestroy(gpu->uploaded);
    if (gpu->pinned)
        cudaFreeHost(gpu->pinned);
    if (gpu->memory)
        cudaFree(gpu->memory);
    farout_budget_refund(dense->job->budget, gpu->pinned_bytes);
    free(gpu);
}

static const struct dense_ops OPS = {.fits = fits,
                                     .reserve = reserve,
                                     .open_piece = open_piece,
                                     .close_piece = close_piece,
                                     .start = start,
                                     .finish = finish,
                                     .close = close_gpu};

farout_status farout_cuda_open_dense(const struct dense *base, int index, struct dense **dense,
                                     farout_error *error)
{
    struct dense own = *base;
    struct cuda_handle handle;
    FAROUT_TRY(farout_cuda_start(&handle, index, own.job, error));
    farout_gpu_dense_init(&own, &OPS, handle.name);

    struct dense_gpu *gpu = malloc(sizeof *gpu);
    if (!gpu)
        return FAROUT_FAIL_MEMORY(error);
    *gpu = (struct dense_gpu){.base = own,
                              .handle = handle,
                              .upload = {.job = own.job,
                                         .handle = &gpu->handle,
                                         .row_bytes = own.columns * type_bytes(own.type)}};
    *dense = &gpu->base;
    return FAROUT_OK;
}
