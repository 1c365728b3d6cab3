/* A tile task: one thread block takes up to TILE_QUERIES queries through one cell. This file has
 * its state, and encodes its queries for the tensor cores. */
#ifndef FAROUT_DEVICE_CUDA_TILE_TASK_CUH
#define FAROUT_DEVICE_CUDA_TILE_TASK_CUH

#include "device/cuda/common.cuh"
#include "metric/box.h"

#include <cuda_fp16.h>

constexpr unsigned THREADS = 2 * TILE_QUERIES;
constexpr double LONGEST_QUERY = 0x1p15;  /* a longer one is scaled down to fit fp16 */
constexpr double FARTHEST_QUERY = 0x1p28; /* beyond this the scaled weights would be subnormal */

struct shared_state {
    uint32_t ids[TILE_QUERIES];    /* indices in the batch, or places */
    double squares[TILE_QUERIES];  /* Q²; infinite if the filter cannot be used */
    double ceilings[TILE_QUERIES]; /* in the cell's units; see ceilings.cuh */
    float cuts[TILE_QUERIES], factors[TILE_QUERIES];
    uint32_t waiting[TILE_QUERIES]; /* rows that passed the filter and are not yet decided */
    uint32_t item;
};

struct tile_task {
    const ::block &block;
    const ::batch &batch;
    shared_state &shared;
    uint32_t cell_index;
    ::cell cell;
    uint32_t count;      /* of queries */
    uint32_t first, end; /* places */
};

/* The two queries whose sums this thread holds. */
__device__ inline unsigned own_query(unsigned half)
{
    return threadIdx.x / WARP * 16 + threadIdx.x % WARP / 4 + 8 * half;
}

__device__ inline double shrinkage(double square)
{
    return square <= LONGEST_QUERY * LONGEST_QUERY ? 1 : unit_scale(sqrt(square)) * LONGEST_QUERY;
}

/* Whether float64 shows that all the cell's rows are farther than `distance`. */
__device__ inline bool is_beyond_box(const tile_task &task, unsigned query, double distance)
{
    const block &block = task.block;
    return !block.unindexed &&
           box_distance(block.model.chords.metric,
                        query_values(&task.batch.queries, task.shared.ids[query]),
                        block.centres + (size_t)task.cell_index * block.columns, task.cell.radius,
                        block.columns) > distance;
}

/* A query that needs no more rows gets an infinite cut. One that the filter cannot serve is encoded
 * as all zeros, with a cut that leaves every row undecided. */
__device__ inline filter_cutoff find_cutoff(const tile_task &task, unsigned query)
{
    if (query >= task.count)
        return {INFINITY, 0};
    const batch &batch = task.batch;
    query_geometry geometry = {task.shared.squares[query], task.cell.radius * task.cell.scale,
                               task.cell.scale};
    double distance = goal_radius(&batch.goal);
    if (batch.purpose == TIGHTEN) {
        double kth = *(volatile double *)query_heap(&batch.queries, task.shared.ids[query]);
        distance =
            query_goal_bound(&batch.queries, task.shared.ids[query], kth, &batch.goal, distance);
        if (distance >= 0 && isinf(geometry.square) && is_beyond_box(task, query, distance))
            distance = -1;
    }
    if (distance < 0 || isinf(geometry.square))
        return {distance < 0 || batch.purpose != TIGHTEN ? INFINITY : -FLT_MAX, 0};
    filter_cutoff cutoff = batch.purpose == TIGHTEN
                               ? lower_cutoff(&task.block.model, geometry, distance)
                               : upper_cutoff(&task.block.model, geometry, distance);
    if (isfinite(task.shared.ceilings[query]))
        cutoff.cut = max_real(cutoff.cut,
                              filter_lower_cut(&task.block.model.filter, geometry.square,
                                               geometry.cell_radius, task.shared.ceilings[query]));
    return {max_real(cutoff.cut * shrinkage(geometry.square), -FLT_MAX), cutoff.factor};
}

/* Turns a query into this thread's share of its fp16 columns. */
struct query_encoder {
    const void *values;
    farout_type type;
    const double *centre;
    uint32_t columns;
    double scale = 0, weight = 0;

    __device__ query_encoder(const tile_task &task, unsigned query, bool upper_end)
        : centre(task.block.centres + (size_t)task.cell_index * task.block.columns),
          columns(task.block.columns)
    {
        bool exists = query < task.count, own = task.batch.purpose == COUNT_IN_OWN_CELL;
        uint32_t id = task.shared.ids[exists ? query : 0];
        values = own ? row_at(task.block, id) : query_values(&task.batch.queries, id);
        type = own ? task.block.type : FAROUT_FLOAT64;

        double square = 0;
#pragma unroll 8
        for (uint32_t j = threadIdx.x % 4; exists && j < columns; j += 4) {
            double offset = (value_at(values, type, j) - centre[j]) * task.cell.scale;
            square += offset * offset;
        }
        square = lane_sum(square, 4);
        /* A direct tile cannot scale a query down, and has no weights. */
        bool quadratic = metric_is_quadratic(task.block.model.chords.metric);
        double farthest = quadratic ? FARTHEST_QUERY : LONGEST_QUERY;
        bool usable = exists && task.cell.scale > 0 && square <= farthest * farthest;
        if (threadIdx.x % 4 == 0)
            task.shared.squares[query] = usable ? square : INFINITY;
        if (usable) {
            double error = task.block.model.filter.product;
            scale = task.cell.scale * shrinkage(square);
            if (quadratic)
                weight = (upper_end ? 1 + error : 1 - error) * shrinkage(square);
        }
    }

    __device__ uint32_t column(uint32_t j) const
    {
        double value = j < columns + 2 ? -weight : 0;
        if (j < columns)
            value = scale > 0 ? (value_at(values, type, j) - centre[j]) * scale : 0;
        return __half_as_ushort(__double2half(value));
    }

    __device__ uint32_t pair(uint32_t step, uint32_t half) const
    {
        uint32_t j = step * STEP_COLUMNS + half * 8 + threadIdx.x % 4 * 2;
        return column(j) | column(j + 1) << 16;
    }
};

/* This thread's fragments of the encoded queries: one for each step, THREADS apart. */
__device__ inline uint4 *own_fragments(const tile_task &task)
{
    return (uint4 *)task.batch.fragments + (size_t)blockIdx.x * task.block.steps * THREADS +
           threadIdx.x;
}

static __device__ __noinline__ void encode_queries(const tile_task &task, bool upper_end)
{
    query_encoder upper(task, own_query(0), upper_end), lower(task, own_query(1), upper_end);
    uint4 *fragments = own_fragments(task);
#pragma unroll 2
    for (uint32_t step = 0; step < task.block.steps; step++)
        fragments[step * THREADS] = {upper.pair(step, 0), lower.pair(step, 0), upper.pair(step, 1),
                                     lower.pair(step, 1)};
}

template <unsigned STEPS>
__device__ void load_fragments(uint4 (&fragments)[STEPS], const uint4 *stored)
{
#pragma unroll
    for (unsigned step = 0; step < STEPS; step++)
        fragments[step] = stored[step * THREADS];
}

#endif
