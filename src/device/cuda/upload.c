/* Carries rows to the GPU through small pinned buffers, on a stream of their own, so that reading,
 * copying and searching all overlap. Pinning is slow, and a small buffer also stays in cache. */
#include "device/cuda/gpu.h"

#include <stdlib.h>

#define BUFFER_BYTES (2 * MIB)
#define DOING "receiving rows"

farout_status farout_cuda_open_lanes(struct gpu *gpu, size_t block_rows, farout_error *error)
{
    struct job *job = gpu->base.job;
    size_t buffers = 2 * job->threads, bytes_per_row = gpu->row_bytes + sizeof(int64_t);
    size_t affordable = farout_budget_available(job->budget) / buffers / 2;
    size_t rows = clamp_size(min_size(BUFFER_BYTES, affordable) / bytes_per_row, 1,
                             divide_up(block_rows, job->threads));
    size_t bytes = round_up(rows * bytes_per_row, 64);
    gpu->base.piece_rows = rows;

    gpu->lanes = calloc(job->threads, sizeof *gpu->lanes);
    if (!gpu->lanes)
        return FAROUT_FAIL_MEMORY(error);
    FAROUT_TRY(farout_budget_charge(job->budget, buffers * bytes, error));
    gpu->pinned_bytes = buffers * bytes;
    cudaError_t result = cudaMallocHost((void **)&gpu->pinned, gpu->pinned_bytes);
    if (result == cudaSuccess)
        result = cudaStreamCreateWithFlags(&gpu->upload, cudaStreamNonBlocking);
    for (size_t i = 0; i < buffers && result == cudaSuccess; i++) {
        gpu->lanes[i / 2].buffers[i % 2] = gpu->pinned + i * bytes;
        result = cudaEventCreateWithFlags(&gpu->lanes[i / 2].copied[i % 2], cudaEventDisableTiming);
    }
    return farout_cuda_status(gpu, result, "allocating pinned memory", error);
}

void farout_cuda_close_lanes(struct gpu *gpu)
{
    if (gpu->upload) {
        cudaStreamSynchronize(gpu->upload);
        cudaStreamDestroy(gpu->upload);
    }
    for (size_t i = 0; gpu->lanes && i < 2 * gpu->base.job->threads; i++)
        if (gpu->lanes[i / 2].copied[i % 2])
            cudaEventDestroy(gpu->lanes[i / 2].copied[i % 2]);
    if (gpu->pinned)
        cudaFreeHost(gpu->pinned);
    farout_budget_refund(gpu->base.job->budget, gpu->pinned_bytes);
    free(gpu->lanes);
}

farout_status farout_cuda_open_piece(struct device *device, struct piece *piece,
                                     farout_error *error)
{
    struct gpu *gpu = (struct gpu *)device;
    struct lane *lane = &gpu->lanes[piece->lane];
    lane->turn ^= 1;
    piece->rows = (int64_t *)lane->buffers[lane->turn];
    piece->values = piece->rows + device->piece_rows;
    FAROUT_TRY(farout_cuda_status(gpu, cudaSetDevice(gpu->index), DOING, error));
    return farout_cuda_status(gpu, cudaEventSynchronize(lane->copied[lane->turn]), DOING, error);
}

farout_status farout_cuda_close_piece(struct device *device, const struct piece *piece,
                                      farout_error *error)
{
    const struct gpu *gpu = (struct gpu *)device;
    const struct lane *lane = &gpu->lanes[piece->lane];
    cudaError_t result = cudaMemcpyAsync(
        gpu->slots[piece->slot].values + piece->first * gpu->row_bytes, piece->values,
        piece->count * gpu->row_bytes, cudaMemcpyHostToDevice, gpu->upload);
    if (result == cudaSuccess)
        result = cudaMemcpyAsync(gpu->slots[piece->slot].rows + piece->first, piece->rows,
                                 piece->count * sizeof *piece->rows, cudaMemcpyHostToDevice,
                                 gpu->upload);
    if (result == cudaSuccess)
        result = cudaEventRecord(lane->copied[lane->turn], gpu->upload);
    return farout_cuda_status(gpu, result, DOING, error);
}
