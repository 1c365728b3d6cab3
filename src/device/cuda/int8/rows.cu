/* The int8 kernels that take one row or query at a time: encoding, fetching and selecting them. */
#include "device/cuda/int8/rows.cuh"
#include "metric/direction.h"

constexpr unsigned THREADS = 256, SELECTING_THREADS = 1024;

/* ---- Encoding ---- */

/* LENGTH_LANES threads take a row. */
__global__ static void measure(const __grid_constant__ int8_block block)
{
    size_t position = min_size(global_thread() / LENGTH_LANES, block.rows.count - 1);
    const float *row = (const float *)block.slot.values + position * block.columns;
    double own = lane_square_sum(row, block.columns, threadIdx.x % LENGTH_LANES),
           lanes[LENGTH_LANES];
    for (unsigned lane = 0; lane < LENGTH_LANES; lane++)
        lanes[lane] = __shfl_sync(ALL_LANES, own, lane, LENGTH_LANES);
    if (global_thread() == position * LENGTH_LANES)
        block.lengths[position] = length_from_lanes(row, block.columns, lanes);
}

void farout_int8_measure(const int8_block *block)
{
    measure<<<blocks_for((size_t)block->rows.count * LENGTH_LANES, THREADS), THREADS, 0,
              block->stream>>>(*block);
}

__device__ static float component(const int8_block &block, stored_row row, uint32_t column)
{
    if (column >= block.columns)
        return 0;
    double centre = block.frame.centre[column];
    return row.type == FAROUT_FLOAT32 && row.length == 0
               ? (((const float *)row.values)[column] - (float)centre) * (float)block.frame.scale
               : (float)((row[column] - centre) * block.frame.scale);
}

/* A warp encodes a row. */
__global__ static void encode(const __grid_constant__ int8_block block,
                              const __grid_constant__ query_set set)
{
    uint32_t index = (uint32_t)(global_thread() / WARP), lane = threadIdx.x % WARP;
    uint32_t member = index < set.encoded.count ? member_at(set, index) : 0;
    int8_t *codes = set.encoded.codes + (size_t)(index / SLAB_ROWS) * SLAB_ROWS * block.depth +
                    index % SLAB_ROWS * SLAB_COLUMNS;
    if (index >= set.encoded.count ||
        (!set.records.columns && block.slot.rows[position_of(block, member)] == NO_ROW)) {
        for (uint32_t j = lane; j < block.depth; j += WARP)
            codes[j / SLAB_COLUMNS * SLAB_BYTES + j % SLAB_COLUMNS] = 0;
        if (lane == 0)
            set.encoded.terms[index] = {0, NAN, NAN, -INFINITY};
        return;
    }
    stored_row values = stored_query(block, set, member);
    uint32_t largest = 0; /* as bits, whose order has NaN last */
#pragma unroll 4
    for (uint32_t j = lane; j < block.columns; j += WARP)
        largest = max(largest, __float_as_uint(component(block, values, j)) & INT32_MAX);
    for (unsigned distance = WARP / 2; distance > 0; distance /= 2)
        largest = max(largest, __shfl_xor_sync(ALL_LANES, largest, distance));
    float step = int8_step(__uint_as_float(largest), INT8_MAX), inverse = 1 / step;

    int32_t error_square = 0, square = 0;
#pragma unroll 4
    for (uint32_t j = lane; j < block.depth; j += WARP) {
        int32_t error,
            code = int8_code(step > 0 ? component(block, values, j) * inverse : 0, &error);
        codes[j / SLAB_COLUMNS * SLAB_BYTES + (j % SLAB_COLUMNS ^ index % 8 * 16)] = (int8_t)code;
        error_square += error * error;
        square += code * code;
    }
    int8_row row = int8_row_of(step, lane_sum(error_square), lane_sum(square), 0);
    if (lane == 0)
        set.encoded.terms[index] = {step, int8_term(row, INT8_MAYBE), int8_term(row, INT8_SURELY),
                                    set.records.columns ? limit_of(block, set.records, member)
                                                        : INFINITY};
}

void farout_int8_encode(const int8_block *block, const query_set *set)
{
    size_t padded = round_up(set->encoded.count, TILE_PLACES);
    encode<<<blocks_for(padded * WARP, THREADS), THREADS, 0, block->stream>>>(*block, *set);
}

/* ---- Selecting ---- */

/* By one thread block, in place. With FRESH the members are all the numbers below `count`. */
template <bool FRESH, class Keeps>
__global__ static void __launch_bounds__(SELECTING_THREADS)
    keep(uint32_t *members, uint32_t count, Keeps keeps, uint32_t *kept)
{
    constexpr unsigned EACH = 8;
    uint32_t written = 0;
    for (uint32_t first = 0; first < count; first += SELECTING_THREADS * EACH) {
        uint32_t own[EACH], bits = 0, total;
#pragma unroll
        for (unsigned i = 0; i < EACH; i++) {
            uint32_t index = first + threadIdx.x * EACH + i;
            own[i] = FRESH || index >= count ? index : members[index];
            bits |= (uint32_t)(index < count && keeps(own[i])) << i;
        }
        uint32_t next = written + sum_before(__popc(bits), total);
#pragma unroll
        for (unsigned i = 0; i < EACH; i++)
            if (bits >> i & 1)
                members[next++] = own[i];
        written += total;
    }
    *kept = written;
}

struct has_row {
    const row_terms *terms;
    __device__ bool operator()(uint32_t place) const
    {
        return !isnan(terms[place].maybe);
    }
};

struct is_sparse {
    const uint32_t *counts;
    uint32_t needed;
    __device__ bool operator()(uint32_t place) const
    {
        return counts[place] < needed;
    }
};

struct is_admitted {
    queries records;
    struct goal goal;
    __device__ bool operator()(uint32_t record) const
    {
        const query *own = query_at(&records, record);
        return query_bound(&records, query_heap(&records, record)[0], 0) >= 0 &&
               goal_admits(&goal, own->score, own->row);
    }
};

void farout_int8_keep_rows(const int8_block *block, uint32_t *members, uint32_t *kept)
{
    keep<true><<<1, SELECTING_THREADS, 0, block->stream>>>(members, block->rows.count,
                                                           has_row{block->rows.terms}, kept);
}

void farout_int8_keep_sparse(const int8_block *block, uint32_t *members, uint32_t count,
                             const uint32_t *counts, uint32_t needed, uint32_t *kept)
{
    keep<false><<<1, SELECTING_THREADS, 0, block->stream>>>(members, count,
                                                            is_sparse{counts, needed}, kept);
}

__global__ static void rescore(const queries records, const goal goal)
{
    if (global_thread() < records.count)
        query_rescore(&records, global_thread(), &goal);
}

void farout_int8_keep_admitted(const int8_block *block, uint32_t *members, const queries *records,
                               const goal *goal, uint32_t *kept)
{
    rescore<<<blocks_for(records->count, THREADS), THREADS, 0, block->stream>>>(*records, *goal);
    keep<true><<<1, SELECTING_THREADS, 0, block->stream>>>(members, (uint32_t)records->count,
                                                           is_admitted{*records, *goal}, kept);
}

/* ---- Records ---- */

/* A warp starts a record. */
__global__ static void fetch(const __grid_constant__ int8_block block, const uint32_t *suspects,
                             size_t suspect_count, size_t sample, size_t first, const queries into)
{
    size_t index = global_thread() / WARP;
    if (index >= into.count)
        return;
    size_t position = position_of(
        block, suspects ? suspects[sample_member(suspect_count, sample, first + index, 0)]
                        : (uint32_t)index);
    for (size_t j = threadIdx.x % WARP; j < into.columns; j += WARP)
        query_values(&into, index)[j] = stored_at(block, position)[(uint32_t)j];
    if (threadIdx.x % WARP == 0)
        query_start(&into, index, block.slot.rows[position]);
}

void farout_int8_fetch(const int8_block *block, const uint32_t *suspects, size_t suspect_count,
                       size_t sample, size_t first, const queries *into)
{
    fetch<<<blocks_for(into->count * WARP, THREADS), THREADS, 0, block->stream>>>(
        *block, suspects, suspect_count, sample, first, *into);
}

__global__ static void bound_all(const __grid_constant__ int8_block block,
                                 const __grid_constant__ query_set set, double bound)
{
    uint32_t place = (uint32_t)global_thread();
    if (place >= set.records.count || !has_row{set.encoded.terms}(place))
        return;
    query_restart(&set.records, place, bound);
    set.encoded.terms[place].limit = limit_of(block, set.records, place);
}

void farout_int8_bound_all(const int8_block *block, const query_set *set, double bound)
{
    bound_all<<<blocks_for(set->records.count, THREADS), THREADS, 0, block->stream>>>(*block, *set,
                                                                                      bound);
}

__global__ static void finish(const queries records, const uint32_t *members, const goal goal,
                              const queries into)
{
    size_t index = global_thread();
    if (index >= into.count)
        return;
    query_copy_result(&into, index, &records, members ? members[index] : index);
    query_sort(&into, index);
    query_rescore(&into, index, &goal);
}

void farout_int8_finish(const int8_block *block, const queries *records, const uint32_t *members,
                        const goal *goal, const queries *into)
{
    finish<<<blocks_for(into->count, THREADS), THREADS, 0, block->stream>>>(*records, members,
                                                                            *goal, *into);
}
