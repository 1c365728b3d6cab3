/* Decides in float64 the pairs that passed a trip's filter, a warp to a query.
 *
 * On the GPU a heap is always fully sorted, so that a warp can merge many distances into it at
 * once. Other thread blocks may be tightening the same query, so it has a lock. */
#ifndef FAROUT_DEVICE_CUDA_DECIDE_CUH
#define FAROUT_DEVICE_CUDA_DECIDE_CUH

#include "device/cuda/trip.cuh"

/* The rows of the cell that are waiting for this query. */
__device__ inline uint16_t *waiting_rows(const trip &trip, unsigned query)
{
    return trip.batch.waiting + ((size_t)blockIdx.x * TILE_QUERIES + query) * MOST_WAITING;
}

/* The sum of metric/euclidean.h, unrolled so that many loads are under way at once. */
template <class T> __device__ double square_sum(const double *query, const T *row, uint32_t columns)
{
    double sum = 0;
#pragma unroll 16
    for (uint32_t j = 0; j < columns; j++) {
        double difference = query[j] - row[j];
        sum += difference * difference;
    }
    return sum;
}

/* Infinite if the row is the query itself. */
__device__ inline double exact_distance(const trip &trip, uint32_t id, uint32_t place)
{
    const block &block = trip.block;
    const double *query = query_values(&trip.batch.queries, id);
    const char *row = (const char *)row_at(block, place);
    for (size_t offset = 0; offset < block.columns * type_bytes(block.type); offset += 128)
        asm("prefetch.global.L2 [%0];" ::"l"(row + offset));
    double sum = block.type == FAROUT_FLOAT32
                     ? square_sum(query, (const float *)row, block.columns)
                     : square_sum(query, (const double *)row, block.columns);
    double distance = euclidean_from_sum(sum, query, row, block.type, block.columns);
    bool itself =
        distance == 0 && block.rows[block.order[place]] == query_at(&trip.batch.queries, id)->row;
    return itself ? INFINITY : distance;
}

/* Merges the distances of the `offering` lanes into a descending heap. An entry moves toward the
 * top by the number of newcomers below it, and a newcomer goes just above all that it is not below.
 */
__device__ inline void merge(volatile double *heap, size_t k, double distance, uint32_t offering)
{
    uint32_t lane = threadIdx.x % WARP;
    size_t below = 0;
    for (uint32_t others = offering; others; others &= others - 1) {
        uint32_t other = __ffs(others) - 1;
        double theirs = __shfl_sync(ALL_LANES, distance, other);
        below += theirs < distance || (theirs == distance && other < lane);
    }
    below += k;
    for (size_t index = lane; index - lane < k; index += WARP) {
        double entry = index < k ? heap[index] : 0;
        uint32_t shift = 0;
        for (uint32_t others = offering; others; others &= others - 1) {
            uint32_t other = __ffs(others) - 1;
            uint32_t above =
                __ballot_sync(ALL_LANES, entry > __shfl_sync(ALL_LANES, distance, other));
            shift += above >> lane & 1;
            below -= other == lane ? __popc(above) : 0;
        }
        __syncwarp();
        if (shift > 0 && shift <= index)
            heap[index - shift] = entry;
        __syncwarp();
        if (__any_sync(ALL_LANES, shift == 0))
            break;
    }
    if (offering >> lane & 1 && below < k)
        heap[k - 1 - below] = distance;
}

__device__ inline void decide_query(const trip &trip, unsigned query)
{
    uint32_t lane = threadIdx.x % WARP, id = trip.shared.ids[query];
    uint32_t count = trip.shared.waiting[query], *lock = &trip.batch.state[id];
    volatile double *heap = query_heap(&trip.batch.queries, id);
    for (uint32_t i = lane; i - lane < count; i += WARP) {
        double bound = heap[0], distance = INFINITY;
        if (i < count)
            distance = exact_distance(trip, id, trip.cell.first + waiting_rows(trip, query)[i]);
        uint32_t offering = __ballot_sync(ALL_LANES, distance < bound);
        if (!offering)
            continue;
        while (lane == 0 && atomicCAS(lock, 0, 1) != 0)
            __nanosleep(200);
        __threadfence();
        __syncwarp();
        merge(heap, trip.batch.queries.k, distance, offering);
        __threadfence();
        __syncwarp();
        if (lane == 0)
            atomicExch(lock, 0);
    }
}

/* Decides all that are waiting and sets the cuts. Returns whether any query needs more. */
static __device__ __noinline__ bool settle(const trip &trip)
{
    shared_state &shared = trip.shared;
    __syncthreads();
    for (unsigned query = threadIdx.x / WARP; query < trip.count; query += THREADS / WARP)
        if (shared.waiting[query] > 0)
            decide_query(trip, query);
    __syncthreads();
    float cut = find_cut(trip, threadIdx.x);
    if (threadIdx.x < TILE_QUERIES) {
        shared.cuts[threadIdx.x] = cut;
        shared.waiting[threadIdx.x] = 0;
    }
    return __syncthreads_or(cut < INFINITY);
}

#endif
