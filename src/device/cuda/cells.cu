/* Kernels that work through a block's rows: listing them, packing cells and making queries. */
#include "device/cuda/common.cuh"

#include <cuda_fp16.h>
#include <limits.h>

namespace
{

constexpr unsigned THREADS = 512, CENTRE_SAMPLE = 256;

__global__ void list_marked(block block, const uint32_t *bits, uint32_t count, uint32_t *list,
                            counters *counters)
{
    __shared__ uint32_t start;
    size_t index = global_thread();
    bool marked = index < count && (bits ? bits[index / WORD_BITS] >> index % WORD_BITS & 1
                                         : block.rows[index] >= 0);
    uint32_t total, rank = sum_before(marked, total);
    if (threadIdx.x == 0 && total > 0)
        start = atomicAdd(&counters->listed, total);
    __syncthreads();
    if (marked)
        list[start + rank] = (uint32_t)index;
}

/* The mean of a sample, taken as offsets from one row so that equal rows give exactly that row. */
__device__ void find_centre(const block &block, const cell &cell, double *centre)
{
    __shared__ const void *rows[CENTRE_SAMPLE];
    uint32_t sample = min(CENTRE_SAMPLE, cell.count), lane = threadIdx.x % WARP;
    if (threadIdx.x < sample)
        rows[threadIdx.x] = row_at(block, cell.first + part_start(cell.count, sample, threadIdx.x));
    __syncthreads();
    for (uint32_t j = threadIdx.x / WARP; j < block.columns; j += THREADS / WARP) {
        double origin = value_at(rows[0], block.type, j), sum = 0;
        for (uint32_t i = lane; i < sample; i += WARP)
            sum += value_at(rows[i], block.type, j) - origin;
        double mean = origin + lane_sum(sum) / sample;
        if (lane == 0) {
            centre[j] = isfinite(mean) ? mean : origin;
            block.map[(size_t)blockIdx.x * block.columns + j] = map_point(block, centre[j], j);
        }
    }
    __syncthreads();
}

__device__ double find_radius(const block &block, const cell &cell, const double *centre)
{
    __shared__ unsigned long long largest; /* the bits of a positive double order as it does */
    if (threadIdx.x == 0)
        largest = 0;
    __syncthreads();
    double radius = 0;
    for (uint32_t i = threadIdx.x; i < cell.count; i += THREADS)
        radius = fmax(radius,
                      euclidean(centre, row_at(block, cell.first + i), block.type, block.columns));
    atomicMax(&largest, (unsigned long long)__double_as_longlong(radius));
    __syncthreads();
    return __longlong_as_double((long long)largest);
}

/* The row's columns and then, for the dot product, X² / 2 as the sum of two halves. */
__device__ void store_row(const block &block, uint32_t place, const double *centre, double scale)
{
    const void *row = row_at(block, place);
    uint32_t groups = block.steps * STEP_COLUMNS / 8;
    uint4 *out = (uint4 *)block.panels + (size_t)(place / PANEL_ROWS) * groups * PANEL_ROWS +
                 place % PANEL_ROWS;
    double square = 0;
    for (uint32_t group = 0; group < groups; group++) {
        __align__(16) __half halves[8];
#pragma unroll
        for (uint32_t i = 0; i < 8; i++) {
            uint32_t j = 8 * group + i;
            double value = 0;
            if (j < block.columns && scale > 0) {
                value = (value_at(row, block.type, j) - centre[j]) * scale;
                square += metric_is_quadratic(block.model.chords.metric) ? value * value : 0;
            } else if (j == block.columns) {
                value = square / 2;
            } else if (j == block.columns + 1) {
                value = square / 2 - __half2float(__double2half(square / 2));
            }
            halves[i] = __double2half(value);
        }
        out[(size_t)group * PANEL_ROWS] = *(const uint4 *)halves;
    }
}

__global__ void __launch_bounds__(THREADS) pack_cells(block block)
{
    cell cell = block.cells[blockIdx.x];
    double *centre = block.centres + (size_t)blockIdx.x * block.columns;
    find_centre(block, cell, centre);
    cell.radius = find_radius(block, cell, centre) * (1 + 0x1p-30);
    cell.scale = unit_scale(cell.radius) * HALF_RADIUS;
    if (threadIdx.x == 0) {
        block.cells[blockIdx.x] = cell;
        block.map_radii[blockIdx.x] =
            block.unindexed ? INFINITY : map_distance(cell.radius, block.map_scale, block.columns);
    }
    for (uint32_t i = threadIdx.x; i < cell.count; i += THREADS)
        store_row(block, cell.first + i, centre, cell.scale);
}

/* A selection sort. The rows are equal, so their fp16 copies need not move. */
__global__ void move_lowest_first(block block, uint32_t count)
{
    __shared__ unsigned long long lowest;
    cell cell = block.cells[blockIdx.x];
    uint32_t *order = block.order + cell.first;
    for (uint32_t front = 0; cell.radius == 0 && cell.count > count && front < count; front++) {
        if (threadIdx.x == 0)
            lowest = ULLONG_MAX;
        __syncthreads();
        unsigned long long own = ULLONG_MAX; /* a row number and its index in the cell */
        for (uint32_t i = front + threadIdx.x; i < cell.count; i += THREADS)
            own = min(own, (unsigned long long)block.rows[order[i]] << 16 | i);
        atomicMin(&lowest, own);
        __syncthreads();
        if (threadIdx.x == 0) {
            uint32_t index = (uint16_t)lowest, position = order[index];
            order[index] = order[front];
            order[front] = position;
        }
    }
}

__global__ void clear_copies(block block, goal goal, uint32_t *bits)
{
    cell cell = block.cells[blockIdx.x];
    if (cell.radius > 0 || cell.count < goal_rows_needed(&goal))
        return;
    for (uint32_t place = cell.first + threadIdx.x; place < cell.first + cell.count;
         place += THREADS)
        if (!goal_admits(&goal, 0, block.rows[block.order[place]]))
            atomicAnd(&bits[place / WORD_BITS], ~(1U << place % WORD_BITS));
}

__global__ void gather(block block, const uint32_t *places, size_t suspects, size_t sample,
                       size_t first, queries into)
{
    size_t index = global_thread() / WARP, lane = threadIdx.x % WARP;
    if (index >= into.count)
        return;
    size_t suspect = sample_member(suspects, sample, first + index, 0);
    uint32_t place = places ? places[suspect] : (uint32_t)suspect;
    for (size_t j = lane; j < block.columns; j += WARP)
        query_values(&into, index)[j] = value_at(row_at(block, place), block.type, j);
    if (lane == 0)
        query_start(&into, index, block.rows[block.order[place]]);
}

} // namespace

void farout_cuda_list_marked(const block *block, const uint32_t *bits, uint32_t count,
                             uint32_t *list, counters *counters)
{
    cudaMemsetAsync(&counters->listed, 0, sizeof counters->listed, block->stream);
    list_marked<<<blocks_for(count, 1024), 1024, 0, block->stream>>>(*block, bits, count, list,
                                                                     counters);
}

void farout_cuda_pack(const block *block)
{
    pack_cells<<<block->cell_count, THREADS, 0, block->stream>>>(*block);
}

void farout_cuda_move_lowest_first(const block *block, size_t count)
{
    move_lowest_first<<<block->cell_count, THREADS, 0, block->stream>>>(
        *block, (uint32_t)min_size(count, UINT32_MAX));
}

void farout_cuda_clear_copies(const block *block, const goal *goal, uint32_t *bits)
{
    clear_copies<<<block->cell_count, THREADS, 0, block->stream>>>(*block, *goal, bits);
}

void farout_cuda_gather(const block *block, const uint32_t *places, size_t suspects, size_t sample,
                        size_t first, const queries *into)
{
    gather<<<blocks_for(into->count * WARP, THREADS), THREADS, 0, block->stream>>>(
        *block, places, suspects, sample, first, *into);
}
