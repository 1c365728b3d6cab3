/* The float64 distances of the pairs that passed the int8 filter.
 *
 * A warp takes 32 pairs. A sum must be added in the order of the columns, so each lane adds one
 * pair's. But the lanes read and square side by side in one pair's rows, which memory serves far
 * quicker, and exchange the squares through shared memory. */
#include "device/cuda/int8/rows.cuh"

constexpr unsigned WARPS = 4, BLOCKS_PER_REGION = 6;

struct divisor {
    double value, reciprocal;

    /* Correctly rounded, with no branch. The first correction leaves the quotient
     * within one unit in the last place, and by Markstein's theorem the second then rounds it. */
    __device__ double divide(double dividend) const
    {
        double quotient = dividend * reciprocal;
        quotient = fma(fma(-value, quotient, dividend), reciprocal, quotient);
        return fma(fma(-value, quotient, dividend), reciprocal, quotient);
    }
};

struct exchange {
    double squares[WARP][WARP + 1];
    const void *queries[WARP], *rows[WARP];
};

/* Of each thread's query and row. They take shared memory only if the device divides. */
extern __shared__ divisor lengths[][2];

/* With DIVIDES, a float32 value is divided by its row's length. */
template <class Value, bool DIVIDES>
__device__ static double load(const void *values, uint32_t column, const divisor &length)
{
    double value = __ldg((const Value *)values + column);
    return DIVIDES && sizeof(Value) == sizeof(float) ? length.divide(value) : value;
}

template <class Query, class Row, bool DIVIDES>
__device__ static double square_sum(exchange &shared, uint32_t columns)
{
    unsigned lane = threadIdx.x % WARP;
    double sum = 0;
    for (uint32_t first = 0; first < columns; first += WARP) {
        uint32_t column = min(first + lane, columns - 1);
        __syncwarp();
#pragma unroll 8
        for (unsigned pair = 0; pair < WARP; pair++) {
            double difference = load<Query, DIVIDES>(shared.queries[pair], column,
                                                     lengths[threadIdx.x - lane + pair][0]) -
                                load<Row, DIVIDES>(shared.rows[pair], column,
                                                   lengths[threadIdx.x - lane + pair][1]);
            shared.squares[pair][lane] = first + lane < columns ? difference * difference : 0;
        }
        __syncwarp();
#pragma unroll
        for (unsigned j = 0; j < WARP; j++)
            sum += shared.squares[lane][j];
    }
    return sum;
}

/* Each lane gives one pair, and gets its distance. */
__device__ static double distance_of(const int8_block &block, exchange &shared, stored_row query,
                                     stored_row row)
{
    unsigned lane = threadIdx.x % WARP;
    uint32_t columns = block.columns;
    metric metric = block.units.chords.metric;
    __syncwarp();
    shared.queries[lane] = query.values;
    shared.rows[lane] = row.values;
    if (block.lengths) {
        lengths[threadIdx.x][0] = {query.length, 1 / query.length};
        lengths[threadIdx.x][1] = {row.length, 1 / row.length};
        double sum = query.type == FAROUT_FLOAT32
                         ? square_sum<float, float, true>(shared, columns)
                         : square_sum<double, float, true>(shared, columns);
        return cosine_from_sum(sum);
    }
    /* Other float32 rows are Euclidean, and their squares neither overflow nor underflow. */
    if (query.type == FAROUT_FLOAT32)
        return sqrt(square_sum<float, float, false>(shared, columns));
    double sum = row.type == FAROUT_FLOAT32 ? square_sum<double, float, false>(shared, columns)
                                            : square_sum<double, double, false>(shared, columns);
    return metric_from_sum(metric, sum, (const double *)query.values, row.values, row.type,
                           columns);
}

/* Any thread may be offering rows to the same query. */
__device__ static void offer(const int8_block &block, const query_set &set, uint32_t index,
                             double distance, int64_t row)
{
    uint32_t member = member_at(set, index);
    double *heap = query_heap(&set.records, member);
    for (bool done = false; !done && distance <= *(volatile double *)heap;) {
        done = atomicCAS(&set.locks[member], 0, 1) == 0;
        if (done) {
            __threadfence();
            if (heap_offer(heap, query_neighbors(&set.records, member), set.records.k, distance,
                           row))
                set.encoded.terms[index].limit = limit_of(block, set.records, member);
            __threadfence();
            atomicExch(&set.locks[member], 0);
        }
    }
}

__global__ static void __launch_bounds__(WARPS *WARP, BLOCKS_PER_REGION)
    enter(const __grid_constant__ int8_block block, const __grid_constant__ query_set set,
          const goal goal, const pair_list list)
{
    __shared__ exchange exchanges[WARPS];
    if (list.counts[list.regions] > list.region_pairs)
        return;
    exchange &shared = exchanges[threadIdx.x / WARP];
    unsigned lane = threadIdx.x % WARP;
    uint32_t count = list.counts[blockIdx.y];
    for (uint32_t first = (uint32_t)global_thread() - lane; first < count;
         first += gridDim.x * blockDim.x) {
        uint2 pair =
            list.pairs[(size_t)blockIdx.y * list.region_pairs + min(first + lane, count - 1)];
        uint32_t member = member_at(set, pair.x);
        size_t position = position_of(block, pair.y);
        double distance = distance_of(block, shared, stored_query(block, set, member),
                                      stored_at(block, position));
        int64_t self = query_at(&set.records, member)->row, row = block.slot.rows[position];
        if (first + lane >= count)
            continue;
        if (goal_pairs(&goal, self, row))
            offer(block, set, pair.x, distance, row);
        if (!set.members && goal_pairs(&goal, row, self))
            offer(block, set, pair.y, distance, self);
    }
}

void farout_int8_enter(const int8_block *block, const query_set *set, const goal *goal,
                       const pair_list *list)
{
    /* With the lengths, one thread block fewer fits on a processor. */
    dim3 grid(BLOCKS_PER_REGION - (block->lengths != nullptr), list->regions);
    size_t bytes = block->lengths ? WARPS * WARP * sizeof *lengths : 0;
    enter<<<grid, WARPS * WARP, bytes, block->stream>>>(*block, *set, *goal, *list);
}
