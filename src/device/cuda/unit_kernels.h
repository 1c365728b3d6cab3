/* The kernels of device/units/ as the back end's C code sees them. Each is queued on `stream`. */
#ifndef FAROUT_DEVICE_CUDA_UNIT_KERNELS_H
#define FAROUT_DEVICE_CUDA_UNIT_KERNELS_H

#include <cuda_runtime_api.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

void farout_cuda_walk(const uint32_t *ranks, uint32_t *lane, uint32_t threads, cudaStream_t stream);
void farout_cuda_hash(const uint32_t *ranks, const uint64_t *chunks, uint32_t *lane,
                      uint32_t threads, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
