/* The dense CUDA kernels as the back end's C code sees them. Pointers are to device memory. */
#ifndef FAROUT_DEVICE_CUDA_DENSE_KERNELS_H
#define FAROUT_DEVICE_CUDA_DENSE_KERNELS_H

#include "metric/total.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { SQUARE_ROWS = 64 }; /* one thread block takes this many rows with as many others */

struct gpu_strip {
    char *values; /* row-major */
    int64_t *rows;
};

/* See struct dense and struct tile in device/dense.h. */
struct gpu_tile {
    struct metric metric;
    farout_type type, precision;
    double bandwidth, smallest;
    struct gpu_strip left, right;
    uint32_t height, width;
    size_t columns, pitch;
    void *values; /* sums take a line of `pitch` per column of squares, added into the first */
};

/* Queues the tile. An error shows when the stream is next waited for. */
void farout_cuda_dense_tile(const struct gpu_tile *tile, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
