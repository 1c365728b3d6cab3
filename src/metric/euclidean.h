/* The definition of Euclidean distance, on the host and in CUDA kernels: float64, the columns
 * added left to right, nothing fused. Everything faster is only a filter in front of it. */
#ifndef FAROUT_METRIC_EUCLIDEAN_H
#define FAROUT_METRIC_EUCLIDEAN_H

#include "base/numbers.h"
#include "farout.h"

#include <float.h>
#include <math.h>

FAROUT_INLINE size_t type_bytes(farout_type type)
{
    return type == FAROUT_FLOAT32 ? sizeof(float) : sizeof(double);
}

FAROUT_INLINE double value_at(const void *values, farout_type type, size_t index)
{
    return type == FAROUT_FLOAT32 ? (double)((const float *)values)[index]
                                  : ((const double *)values)[index];
}

FAROUT_INLINE void values_to_doubles(const void *values, farout_type type, size_t count, double *to)
{
    for (size_t j = 0; j < count; j++)
        to[j] = value_at(values, type, j);
}

FAROUT_INLINE double scaled_square_sum(const double *a, const void *b, farout_type type,
                                       size_t columns, double scale)
{
    double sum = 0;
    for (size_t j = 0; j < columns; j++) {
        double difference = (a[j] - value_at(b, type, j)) * scale;
        sum += difference * difference;
    }
    return sum;
}

/* The distance, given the plain sum of squares. If the sum overflowed, or is so small that squares
 * lost to underflow could matter, it is computed again, scaled by a power of two. */
FAROUT_INLINE double euclidean_from_sum(double sum, const double *a, const void *b,
                                        farout_type type, size_t columns)
{
    if (sum >= 0x1p-960 && sum <= DBL_MAX)
        return sqrt(sum);
    double scale = sum < 1 ? 0x1p600 : 0x1p-600;
    return sqrt(scaled_square_sum(a, b, type, columns, scale)) / scale;
}

FAROUT_INLINE double euclidean(const double *a, const void *b, farout_type type, size_t columns)
{
    return euclidean_from_sum(scaled_square_sum(a, b, type, columns, 1), a, b, type, columns);
}

#endif
