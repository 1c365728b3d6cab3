/* Bounds a query's k-th distance from the filter alone. A query with no bound yet would otherwise
 * send hundreds of its first cell's rows to float64.
 *
 * The cell's rows are folded into CEILING_SLOTS by keeping the closest of each, and the closeness
 * that enough slots reach gives the ceiling. With several slots to each row needed, few of the
 * closest rows share one. */
#ifndef FAROUT_DEVICE_CUDA_CEILINGS_CUH
#define FAROUT_DEVICE_CUDA_CEILINGS_CUH

#include "device/cuda/tensor.cuh"
#include "device/cuda/tile_task.cuh"

constexpr unsigned CEILING_SLOTS = 64, OWN_SLOTS = CEILING_SLOTS / 4;

/* Whether some query has no bound, and the task can give it one. In a cell so small that cosine
 * distances underflow, the chord no longer orders them. */
__device__ inline bool wants_ceilings(const tile_task &task)
{
    const batch &batch = task.batch;
    if (batch.purpose != TIGHTEN || goal_rows_needed(&batch.goal) > CEILING_SLOTS ||
        divide_up(task.first, PANEL_ROWS) >= task.end / PANEL_ROWS || task.cell.scale > 0x1p400)
        return false;
    return __syncthreads_or(
        threadIdx.x < task.count &&
        isinf(*(volatile double *)query_heap(&batch.queries, task.shared.ids[threadIdx.x])));
}

/* This thread's part of the slots of its two queries. */
struct closest_rows {
    float slots[2][OWN_SLOTS];

    __device__ closest_rows()
    {
#pragma unroll
        for (unsigned i = 0; i < OWN_SLOTS; i++)
            slots[0][i] = slots[1][i] = -FLT_MAX;
    }

    __device__ void add(const float (&sums)[SUMS])
    {
#pragma unroll
        for (unsigned i = 0; i < SUMS; i++) {
            float &slot = slots[i / 2 % 2][(i / 4 * 2 + i % 2) % OWN_SLOTS];
            slot = fmaxf(slot, sums[i]);
        }
    }

    /* A closeness that at least `rank` slots reach, by bisection. */
    __device__ float at_rank(unsigned half, uint32_t rank) const
    {
        float low = FLT_MAX, high = -FLT_MAX;
#pragma unroll
        for (unsigned i = 0; i < OWN_SLOTS; i++) {
            low = fminf(low, slots[half][i]);
            high = fmaxf(high, slots[half][i]);
        }
        for (unsigned distance = 2; distance > 0; distance /= 2) {
            low = fminf(low, __shfl_xor_sync(ALL_LANES, low, distance));
            high = fmaxf(high, __shfl_xor_sync(ALL_LANES, high, distance));
        }
        for (unsigned step = 0; step < 12; step++) {
            float middle = high - (high - low) / 2;
            uint32_t count = 0;
#pragma unroll
            for (unsigned i = 0; i < OWN_SLOTS; i++)
                count += slots[half][i] >= middle;
            if (lane_sum(count, 4) < rank)
                high = middle;
            else
                low = middle;
        }
        return low;
    }

    /* The queries must have been encoded for the upper end. */
    __device__ void set_ceilings(const tile_task &task) const
    {
#pragma unroll
        for (unsigned half = 0; half < 2; half++) {
            float closeness = at_rank(half, (uint32_t)goal_rows_needed(&task.batch.goal));
            double square = task.shared.squares[own_query(half)];
            if (threadIdx.x % 4 == 0 && own_query(half) < task.count && isfinite(square))
                task.shared.ceilings[own_query(half)] = filter_upper_distance(
                    &task.block.model.filter, square, task.cell.radius * task.cell.scale,
                    closeness / shrinkage(square));
        }
    }
};

#endif
