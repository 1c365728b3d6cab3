/* For cosine a device may keep float32 rows as they were read, at half the size of their
 * float64 form of length 1. That form is each value, divided by the row's length as defined
 * here. */
#ifndef FAROUT_METRIC_DIRECTION_H
#define FAROUT_METRIC_DIRECTION_H

#include "base/numbers.h"

#include <math.h>

enum { LENGTH_LANES = 8 }; /* partial sums; their number is part of the result's definition */

/* The sum of the squares of columns lane, lane + LENGTH_LANES, and so on, in the whole runs. */
FAROUT_INLINE double lane_square_sum(const float *row, size_t columns, size_t lane)
{
    double sum = 0;
    for (size_t j = lane; j < columns - columns % LENGTH_LANES; j += LENGTH_LANES)
        sum += (double)row[j] * row[j];
    return sum;
}

/* No square of a float32 overflows or underflows float64, so this has the bits of table/unit.c. */
FAROUT_INLINE double length_from_lanes(const float *row, size_t columns, const double *lanes)
{
    double sum = 0;
    for (size_t lane = 0; lane < LENGTH_LANES; lane++)
        sum += lanes[lane];
    for (size_t j = columns - columns % LENGTH_LANES; j < columns; j++)
        sum += (double)row[j] * row[j];
    return sqrt(sum);
}

#endif
