/* Where the int8 kernels find a row or a query, and a query's limit. */
#ifndef FAROUT_DEVICE_CUDA_INT8_ROWS_CUH
#define FAROUT_DEVICE_CUDA_INT8_ROWS_CUH

#include "base/rows.h"
#include "device/cuda/common.cuh"
#include "device/cuda/int8/kernels.h"

__device__ inline size_t position_of(const int8_block &block, uint32_t place)
{
    return (size_t)place * block.stride % block.rows.count;
}

/* A row of the block, or a query's values. */
struct stored_row {
    const void *values;
    farout_type type;
    double length; /* to divide the values by; or 0 */

    __device__ double operator[](uint32_t column) const
    {
        double value = value_at(values, type, column);
        return length > 0 ? value / length : value;
    }
};

__device__ inline stored_row stored_at(const int8_block &block, size_t position)
{
    return {block.slot.values + position * block.columns * type_bytes(block.type), block.type,
            block.lengths ? block.lengths[position] : 0};
}

__device__ inline uint32_t member_at(const query_set &set, uint32_t index)
{
    return set.members ? set.members[index] : index;
}

__device__ inline stored_row stored_query(const int8_block &block, const query_set &set,
                                          uint32_t member)
{
    return set.records.columns ? stored_row{query_values(&set.records, member), FAROUT_FLOAT64, 0}
                               : stored_at(block, position_of(block, member));
}

__device__ inline float limit_of(const int8_block &block, const queries &records, uint32_t member)
{
    double kth = query_heap(&records, member)[0];
    return query_bound(&records, kth, 0) < 0
               ? -INFINITY
               : int8_limit(int8_outer(&block.units, kth), INT8_MAYBE);
}

#endif
