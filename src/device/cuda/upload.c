/* Carries rows to the GPU through small pinned buffers, on a stream of their own, so that reading,
 * copying and computing all overlap. */
#include "device/cuda/handle.h"
#include "device/gpu/gpu.h"

#include <stdlib.h>

#define DOING "receiving rows"

farout_status farout_upload_open(struct upload *upload, size_t most_rows, farout_error *error)
{
    struct job *job = upload->job;
    size_t buffers = 2 * job->threads, bytes_per_row = upload->row_bytes + sizeof(int64_t);
    size_t rows = farout_gpu_piece_rows(job, upload->row_bytes, most_rows);
    size_t bytes = round_up(rows * bytes_per_row, 64);
    upload->piece_rows = rows;

    upload->lanes = calloc(job->threads, sizeof *upload->lanes);
    if (!upload->lanes)
        return FAROUT_FAIL_MEMORY(error);
    FAROUT_TRY(farout_budget_charge(job->budget, buffers * bytes, error));
    upload->pinned_bytes = buffers * bytes;
    cudaError_t result = cudaMallocHost((void **)&upload->pinned, upload->pinned_bytes);
    if (result == cudaSuccess)
        result = cudaStreamCreateWithFlags(&upload->stream, cudaStreamNonBlocking);
    for (size_t i = 0; i < buffers && result == cudaSuccess; i++) {
        upload->lanes[i / 2].buffers[i % 2] = upload->pinned + i * bytes;
        result =
            cudaEventCreateWithFlags(&upload->lanes[i / 2].copied[i % 2], cudaEventDisableTiming);
    }
    return farout_cuda_status(upload->handle, result, "allocating pinned memory", error);
}

void farout_upload_close(struct upload *upload)
{
    if (upload->stream) {
        cudaStreamSynchronize(upload->stream);
        cudaStreamDestroy(upload->stream);
    }
    for (size_t i = 0; upload->lanes && i < 2 * upload->job->threads; i++)
        if (upload->lanes[i / 2].copied[i % 2])
            cudaEventDestroy(upload->lanes[i / 2].copied[i % 2]);
    if (upload->pinned)
        cudaFreeHost(upload->pinned);
    if (upload->pinned_bytes)
        farout_budget_refund(upload->job->budget, upload->pinned_bytes);
    free(upload->lanes);
}

farout_status farout_upload_take(struct upload *upload, struct piece *piece, farout_error *error)
{
    struct lane *lane = &upload->lanes[piece->lane];
    lane->turn ^= 1;
    piece->rows = (int64_t *)lane->buffers[lane->turn];
    piece->values = piece->rows + upload->piece_rows;
    FAROUT_TRY(
        farout_cuda_status(upload->handle, cudaSetDevice(upload->handle->index), DOING, error));
    return farout_cuda_status(upload->handle, cudaEventSynchronize(lane->copied[lane->turn]), DOING,
                              error);
}

farout_status farout_upload_send(const struct upload *upload, const struct piece *piece,
                                 struct cuda_slot slot, farout_error *error)
{
    const struct lane *lane = &upload->lanes[piece->lane];
    cudaError_t result =
        cudaMemcpyAsync(slot.values + piece->first * upload->row_bytes, piece->values,
                        piece->count * upload->row_bytes, cudaMemcpyHostToDevice, upload->stream);
    if (result == cudaSuccess)
        result = cudaMemcpyAsync(slot.rows + piece->first, piece->rows,
                                 piece->count * sizeof *piece->rows, cudaMemcpyHostToDevice,
                                 upload->stream);
    if (result == cudaSuccess)
        result = cudaEventRecord(lane->copied[lane->turn], upload->stream);
    return farout_cuda_status(upload->handle, result, DOING, error);
}
