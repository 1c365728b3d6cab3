/* Device functions that several CUDA kernels use: row access, reductions, and map distances. */
#ifndef FAROUT_DEVICE_CUDA_COMMON_CUH
#define FAROUT_DEVICE_CUDA_COMMON_CUH

#include "device/cuda/kernels.h"

constexpr unsigned WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffU;

static inline unsigned blocks_for(size_t threads, unsigned block_threads)
{
    return (unsigned)divide_up(threads, block_threads);
}

__device__ inline size_t global_thread()
{
    return (size_t)blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ inline const void *row_at(const block &block, uint32_t place)
{
    return (const char *)block.values +
           (size_t)block.order[place] * block.columns * type_bytes(block.type);
}

/* One column of a row as a point of the map. */
__device__ inline float map_point(const block &block, double value, uint32_t column)
{
    float offset = (float)((value - block.map_origin[column]) * block.map_scale);
    return fminf(fmaxf(offset, -POINT_LIMIT), POINT_LIMIT);
}

/* The sum over each aligned group of `lanes` lanes. */
template <class T> __device__ inline T lane_sum(T value, unsigned lanes = WARP)
{
    for (unsigned distance = lanes / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

/* The sum of `value` over the thread block's earlier threads; and over all of them in `total`. */
__device__ inline uint32_t sum_before(uint32_t value, uint32_t &total)
{
    __shared__ uint32_t warp_totals[WARP];
    unsigned lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    uint32_t running = value;
    for (unsigned distance = 1; distance < WARP; distance *= 2) {
        uint32_t earlier = __shfl_up_sync(ALL_LANES, running, distance);
        running += lane >= distance ? earlier : 0;
    }
    __syncthreads();
    if (lane == WARP - 1)
        warp_totals[warp] = running;
    __syncthreads();
    uint32_t warp_total = lane < blockDim.x / WARP ? warp_totals[lane] : 0;
    total = lane_sum(warp_total);
    return lane_sum(lane < warp ? warp_total : 0) + running - value;
}

/* Squared float32 distances between LABEL_ROWS points and MAX_FANOUT centres, by one thread block.
 * A thread holds those of POINTS consecutive points with CENTRES centres. */
struct map_tile {
    static constexpr unsigned THREADS = 256, POINTS = 4, CENTRES = 8, DEPTH = 32;
    static constexpr unsigned LANES =
        MAX_FANOUT / CENTRES; /* the lanes that have the same points */

    float squares[POINTS][CENTRES];
    float lengths[POINTS]; /* squared, of the points' offsets from `origin` */

    __device__ static unsigned point(unsigned p)
    {
        return threadIdx.x / LANES * POINTS + p;
    }

    /* In two runs of four, so that a warp's loads from shared memory do not collide. */
    __device__ static unsigned centre(unsigned c)
    {
        return threadIdx.x % LANES * 4 + c % 4 + c / 4 * (MAX_FANOUT / 2);
    }

    /* `rows` is in shared memory, and may hold null for a point that does not exist. */
    __device__ map_tile(const block &block, const void *const *rows, farout_type type,
                        const float *centres, uint32_t centre_count, const float *origin = nullptr)
        : squares{}, lengths{}
    {
        __shared__ __align__(16) float point_columns[DEPTH][LABEL_ROWS + 4];
        __shared__ __align__(16) float centre_columns[DEPTH][MAX_FANOUT + 4];
        unsigned lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
        for (uint32_t first = 0; first < block.columns; first += DEPTH) {
            __syncthreads();
            uint32_t column = first + lane;
            if (column < block.columns) {
#pragma unroll 8
                for (unsigned p = warp; p < LABEL_ROWS; p += THREADS / WARP)
                    point_columns[lane][p] =
                        rows[p] ? map_point(block, value_at(rows[p], type, column), column) : 0;
#pragma unroll 8
                for (unsigned c = warp; c < MAX_FANOUT; c += THREADS / WARP)
                    centre_columns[lane][c] =
                        c < centre_count ? centres[(size_t)c * block.columns + column] : 0;
            }
            __syncthreads();
            unsigned depth = min(DEPTH, block.columns - first);
#pragma unroll 2
            for (unsigned j = 0; j < depth; j++)
                add_column(point_columns[j], centre_columns[j], origin ? origin[first + j] : 0);
        }
    }

    __device__ void add_column(const float *points, const float *centres, float origin)
    {
        float4 x = *(const float4 *)(points + point(0));
        float4 low = *(const float4 *)(centres + centre(0));
        float4 high = *(const float4 *)(centres + centre(4));
        float xs[POINTS] = {x.x, x.y, x.z, x.w};
        float cs[CENTRES] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
        for (unsigned p = 0; p < POINTS; p++) {
            lengths[p] = fmaf(xs[p] - origin, xs[p] - origin, lengths[p]);
#pragma unroll
            for (unsigned c = 0; c < CENTRES; c++)
                squares[p][c] = fmaf(xs[p] - cs[c], xs[p] - cs[c], squares[p][c]);
        }
    }
};

#endif
