/* The search for dense units on a GPU. Each lane has a stream, so their kernels overlap. */
#include "device/cuda/handle.h"
#include "device/cuda/unit_kernels.h"
#include "device/gpu/gpu.h"

#include <stdlib.h>

#define DOING "finding dense units"

struct unit_gpu {
    struct unit_device base;
    struct cuda_handle handle;
    void *blocks[UNIT_BLOCKS];
    uint32_t *lanes[MOST_GPU_LANES];
    cudaStream_t streams[MOST_GPU_LANES];
};

static farout_status allocate(struct unit_gpu *gpu, size_t bytes, void **memory,
                              farout_error *error)
{
    FAROUT_TRY(farout_gpu_units_charge(&gpu->base, bytes, error));
    return farout_cuda_status(&gpu->handle, cudaMalloc(memory, bytes), "allocating memory", error);
}

static farout_status share(struct unit_device *device, enum unit_block block, const void *content,
                           size_t bytes, farout_error *error)
{
    struct unit_gpu *gpu = (struct unit_gpu *)device;
    FAROUT_TRY(allocate(gpu, bytes, &gpu->blocks[block], error));
    cudaError_t result = cudaMemcpy(gpu->blocks[block], content, bytes, cudaMemcpyHostToDevice);
    if (result == cudaSuccess) /* the copy may only have been staged */
        result = cudaStreamSynchronize(NULL);
    return farout_cuda_status(&gpu->handle, result, DOING, error);
}

static farout_status open_lane(struct unit_device *device, struct unit_lane lane, size_t words,
                               farout_error *error)
{
    struct unit_gpu *gpu = (struct unit_gpu *)device;
    cudaError_t result = cudaSetDevice(gpu->handle.index);
    if (result == cudaSuccess)
        result = cudaStreamCreateWithFlags(&gpu->streams[lane.index], cudaStreamNonBlocking);
    FAROUT_TRY(farout_cuda_status(&gpu->handle, result, "starting", error));
    return allocate(gpu, words * sizeof *lane.host, (void **)&gpu->lanes[lane.index], error);
}

static farout_status clear(struct unit_device *device, struct unit_lane lane, size_t first,
                           size_t count, farout_error *error)
{
    const struct unit_gpu *gpu = (const struct unit_gpu *)device;
    cudaError_t result = cudaMemsetAsync(gpu->lanes[lane.index] + first, 0,
                                         count * sizeof *lane.host, gpu->streams[lane.index]);
    return farout_cuda_status(&gpu->handle, result, DOING, error);
}

/* Waits for the lane's kernel first, as a queued copy that waits can hold up other lanes'
 * copies. */
static farout_status copy(const struct unit_gpu *gpu, struct unit_lane lane, uint32_t *to,
                          const uint32_t *from, size_t count, farout_error *error)
{
    cudaStream_t stream = gpu->streams[lane.index];
    cudaError_t result = cudaStreamSynchronize(stream);
    if (result == cudaSuccess)
        result = cudaMemcpyAsync(to, from, count * sizeof *to, cudaMemcpyDefault, stream);
    if (result == cudaSuccess)
        result = cudaStreamSynchronize(stream);
    return farout_cuda_status(&gpu->handle, result, DOING, error);
}

static farout_status send(struct unit_device *device, struct unit_lane lane, size_t first,
                          size_t count, farout_error *error)
{
    const struct unit_gpu *gpu = (const struct unit_gpu *)device;
    return copy(gpu, lane, gpu->lanes[lane.index] + first, lane.host + first, count, error);
}

static farout_status run(struct unit_device *device, struct unit_lane lane, enum unit_kernel kernel,
                         uint32_t threads, farout_error *error)
{
    const struct unit_gpu *gpu = (const struct unit_gpu *)device;
    uint32_t *words = gpu->lanes[lane.index];
    cudaStream_t stream = gpu->streams[lane.index];
    if (kernel == KERNEL_WALK)
        farout_cuda_walk(gpu->blocks[BLOCK_RANKS], words, threads, stream);
    else
        farout_cuda_hash(gpu->blocks[BLOCK_RANKS], gpu->blocks[BLOCK_CHUNKS], words, threads,
                         stream);
    return farout_cuda_status(&gpu->handle, cudaGetLastError(), DOING, error);
}

static farout_status fetch(struct unit_device *device, struct unit_lane lane, size_t first,
                           size_t count, size_t to, farout_error *error)
{
    const struct unit_gpu *gpu = (const struct unit_gpu *)device;
    return copy(gpu, lane, lane.host + to, gpu->lanes[lane.index] + first, count, error);
}

static void close_gpu(struct unit_device *device)
{
    struct unit_gpu *gpu = (struct unit_gpu *)device;
    for (size_t i = 0; i < MOST_GPU_LANES; i++) {
        cudaFree(gpu->lanes[i]);
        if (gpu->streams[i])
            cudaStreamDestroy(gpu->streams[i]);
    }
    for (size_t i = 0; i < UNIT_BLOCKS; i++)
        cudaFree(gpu->blocks[i]);
    free(gpu);
}

static const struct unit_ops OPS = {share, open_lane, clear, send, run, fetch, close_gpu};

farout_status farout_cuda_open_units(struct job *job, int index, struct unit_device **device,
                                     farout_error *error)
{
    struct cuda_handle handle;
    FAROUT_TRY(farout_cuda_start(&handle, index, job, error));
    struct unit_gpu *gpu = calloc(1, sizeof *gpu);
    if (!gpu)
        return FAROUT_FAIL_MEMORY(error);
    gpu->handle = handle;
    farout_gpu_units_init(&gpu->base, &OPS, handle.name, handle.processors);
    gpu->base.memory_limit = gpu->base.most_bytes = handle.memory_limit;
    *device = &gpu->base;
    return FAROUT_OK;
}
