/* Decides in float64 the pairs that passed a task's filter, a warp to a query.
 *
 * On the GPU a heap is always fully sorted, so that a warp can merge many distances into it at
 * once. Other thread blocks may be tightening the same query, so it has a lock. */
#ifndef FAROUT_DEVICE_CUDA_DECIDE_CUH
#define FAROUT_DEVICE_CUDA_DECIDE_CUH

#include "device/cuda/tile_task.cuh"

/* The rows of the cell that passed the filter for this query and await their float64 distance. */
__device__ inline uint16_t *waiting_rows(const tile_task &task, unsigned query)
{
    return task.batch.waiting + ((size_t)blockIdx.x * TILE_QUERIES + query) * MOST_WAITING;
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

struct neighbor {
    double distance; /* NaN for none */
    int64_t row;     /* 0 unless the queries keep rows */

    __device__ bool operator<(neighbor other) const
    {
        return distance < other.distance || (distance == other.distance && row < other.row);
    }

    __device__ neighbor in_lane(uint32_t lane) const
    {
        return {__shfl_sync(ALL_LANES, distance, lane), __shfl_sync(ALL_LANES, row, lane)};
    }
};

__device__ inline neighbor measure(const tile_task &task, uint32_t id, uint32_t place)
{
    const block &block = task.block;
    const queries *queries = &task.batch.queries;
    const double *query = query_values(queries, id);
    const char *row = (const char *)row_at(block, place);
    for (size_t offset = 0; offset < block.columns * type_bytes(block.type); offset += 128)
        asm("prefetch.global.L2 [%0];" ::"l"(row + offset));
    metric metric = block.model.chords.metric;
    neighbor found = {0, queries->with_rows ? block.rows[block.order[place]] : 0};
    if (metric_is_quadratic(metric)) {
        double sum = block.type == FAROUT_FLOAT32
                         ? square_sum(query, (const float *)row, block.columns)
                         : square_sum(query, (const double *)row, block.columns);
        found.distance = metric_from_sum(metric, sum, query, row, block.type, block.columns);
    } else {
        found.distance = metric_distance(metric, query, row, block.type, block.columns);
    }
    const goal *goal = &task.batch.goal;
    if ((found.distance == 0 || goal_excludes_others(goal)) &&
        !goal_pairs(goal, query_at(queries, id)->row, block.rows[block.order[place]]))
        found.distance = NAN;
    return found;
}

/* A query's heap, which other thread blocks write too. */
struct shared_heap {
    volatile double *distances;
    volatile int64_t *rows;

    __device__ neighbor get(size_t index) const
    {
        return {distances[index], rows ? rows[index] : 0};
    }

    __device__ void set(size_t index, neighbor entry) const
    {
        distances[index] = entry.distance;
        if (rows)
            rows[index] = entry.row;
    }
};

/* Merges the neighbours of the `offering` lanes into a descending heap. An entry moves toward the
 * top by the number of new neighbours nearer than it. A new neighbour's index follows from how many
 * entries and other new ones are nearer. */
__device__ inline void merge(shared_heap heap, size_t k, neighbor own, uint32_t offering)
{
    uint32_t lane = threadIdx.x % WARP;
    size_t below = k;
    for (size_t index = lane; index - lane < k; index += WARP) {
        neighbor entry = index < k ? heap.get(index) : neighbor{-1, 0};
        uint32_t shift = 0;
        for (uint32_t others = offering; others; others &= others - 1) {
            uint32_t other = __ffs(others) - 1;
            neighbor theirs = own.in_lane(other);
            uint32_t above = __ballot_sync(ALL_LANES, theirs < entry);
            shift += above >> lane & 1;
            below -= other == lane ? __popc(above) : 0;
            if (index < WARP)
                below += theirs < own || (!(own < theirs) && other < lane);
        }
        __syncwarp();
        if (shift > 0 && shift <= index)
            heap.set(index - shift, entry);
        __syncwarp();
        if (__any_sync(ALL_LANES, shift == 0))
            break;
    }
    if (offering >> lane & 1 && below < k)
        heap.set(k - 1 - below, own);
}

__device__ inline void decide_query(const tile_task &task, unsigned query)
{
    const queries *queries = &task.batch.queries;
    uint32_t lane = threadIdx.x % WARP, id = task.shared.ids[query];
    uint32_t count = task.shared.waiting[query], *lock = &task.batch.state[id];
    shared_heap heap = {query_heap(queries, id), query_neighbors(queries, id)};
    for (uint32_t i = lane; i - lane < count; i += WARP) {
        double bound = query_bound(queries, heap.distances[0], 0);
        neighbor found = {NAN, 0};
        if (i < count)
            found = measure(task, id, task.cell.first + waiting_rows(task, query)[i]);
        uint32_t offering = __ballot_sync(ALL_LANES, found.distance <= bound);
        if (!offering)
            continue;
        while (lane == 0 && atomicCAS(lock, 0, 1) != 0)
            __nanosleep(200);
        __threadfence();
        __syncwarp();
        merge(heap, queries->k, found, offering);
        __threadfence();
        __syncwarp();
        if (lane == 0)
            atomicExch(lock, 0);
    }
}

/* Decides all the waiting pairs and updates the cuts. Returns whether any query needs more rows. */
static __device__ __noinline__ bool decide(const tile_task &task)
{
    shared_state &shared = task.shared;
    __syncthreads();
    for (unsigned query = threadIdx.x / WARP; query < task.count; query += THREADS / WARP)
        if (shared.waiting[query] > 0)
            decide_query(task, query);
    __syncthreads();
    filter_cutoff cutoff = find_cutoff(task, threadIdx.x);
    if (threadIdx.x < TILE_QUERIES) {
        shared.cuts[threadIdx.x] = (float)cutoff.cut;
        shared.factors[threadIdx.x] = (float)cutoff.factor;
        shared.waiting[threadIdx.x] = 0;
    }
    return __syncthreads_or(cutoff.cut < INFINITY);
}

#endif
