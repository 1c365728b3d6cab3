/* The direct tile of metric/cutoff.h, for the metrics that no dot product gives. It reads the same
 * fragments and panels as the tensor cores, and leaves its sums where they would. */
#ifndef FAROUT_DEVICE_CUDA_DIRECT_CUH
#define FAROUT_DEVICE_CUDA_DIRECT_CUH

#include "device/cuda/tensor.cuh"

#include <cuda_fp16.h>

__device__ inline float2 unpack(uint32_t pair)
{
    return __half22float2(*(const __half2 *)&pair);
}

template <metric_kind KIND>
__device__ float fold(float closeness, float difference, float factor, float exponent)
{
    difference = fabsf(difference);
    if constexpr (KIND == METRIC_MANHATTAN)
        return closeness - difference;
    else if constexpr (KIND == METRIC_CHEBYSHEV)
        return fminf(closeness, -difference);
    else if constexpr (KIND == METRIC_HAMMING)
        return closeness - (difference > factor ? 1.0F : 0.0F);
    else
        return closeness - __powf(difference * factor, exponent);
}

template <metric_kind KIND>
__device__ void fold_step_as(float (&sums)[SUMS], uint4 fragment, const char *step, float2 factors,
                             float exponent)
{
    uint32_t lane = threadIdx.x % WARP;
#pragma unroll 1
    for (uint32_t pair = 0; pair < STEP_COLUMNS / 2; pair++) {
        uint32_t holder = lane / 4 * 4 + pair % 4;
        float2 queries[2] = {
            unpack(__shfl_sync(ALL_LANES, pair < 4 ? fragment.x : fragment.z, holder)),
            unpack(__shfl_sync(ALL_LANES, pair < 4 ? fragment.y : fragment.w, holder))};
        /* A row has four words for each 8 columns. */
        const uint32_t *words =
            (const uint32_t *)step + (pair / 4 * PANEL_ROWS + lane % 4 * 2) * 4 + pair % 4;
#pragma unroll
        for (unsigned bit = 0; bit < SUMS / 2; bit++) {
            float2 row = unpack(words[(bit / 2 * 8 + bit % 2) * 4]);
#pragma unroll
            for (unsigned half = 0; half < 2; half++) {
                float &sum = sums[bit / 2 * 4 + 2 * half + bit % 2],
                      factor = half ? factors.y : factors.x;
                sum = fold<KIND>(sum, row.x - queries[half].x, factor, exponent);
                sum = fold<KIND>(sum, row.y - queries[half].y, factor, exponent);
            }
        }
    }
}

/* Folds one step's columns into the sums. */
__device__ inline void fold_step(float (&sums)[SUMS], uint4 fragment, const char *step,
                                 metric metric, float2 factors)
{
    if (metric.kind == METRIC_MANHATTAN)
        fold_step_as<METRIC_MANHATTAN>(sums, fragment, step, factors, 0);
    else if (metric.kind == METRIC_CHEBYSHEV)
        fold_step_as<METRIC_CHEBYSHEV>(sums, fragment, step, factors, 0);
    else if (metric.kind == METRIC_HAMMING)
        fold_step_as<METRIC_HAMMING>(sums, fragment, step, factors, 0);
    else
        fold_step_as<METRIC_MINKOWSKI>(sums, fragment, step, factors, tile_exponent(metric));
}

#endif
