/* Launches the kernels that find dense units. */
#include "device/cuda/unit_kernels.h"

#include "device/units/signatures.h"
#include "device/units/walk.h"

enum { BLOCK_THREADS = 64 }; /* small, as a block lasts as long as its slowest thread */

static __global__ void walk_kernel(const uint32_t *ranks, uint32_t *lane, uint32_t threads)
{
    uint32_t index = blockIdx.x * BLOCK_THREADS + threadIdx.x;
    if (index < threads)
        walk(ranks, lane, index);
}

static __global__ void hash_kernel(const uint32_t *ranks, const uint64_t *chunks, uint32_t *lane,
                                   uint32_t threads)
{
    uint32_t index = blockIdx.x * BLOCK_THREADS + threadIdx.x;
    if (index < threads)
        hash_units(ranks, chunks, lane, index);
}

void farout_cuda_walk(const uint32_t *ranks, uint32_t *lane, uint32_t threads, cudaStream_t stream)
{
    unsigned blocks = divide_up(threads, BLOCK_THREADS);
    walk_kernel<<<blocks, BLOCK_THREADS, 0, stream>>>(ranks, lane, threads);
}

void farout_cuda_hash(const uint32_t *ranks, const uint64_t *chunks, uint32_t *lane,
                      uint32_t threads, cudaStream_t stream)
{
    unsigned blocks = divide_up(threads, BLOCK_THREADS);
    hash_kernel<<<blocks, BLOCK_THREADS, 0, stream>>>(ranks, chunks, lane, threads);
}
