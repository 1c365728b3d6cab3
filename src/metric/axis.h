/* The error bounds for comparing a cell of queries with a cell of rows, when each is stored as
 * 16-bit steps relative to its own centre.
 *
 * The axis c runs from the rows' centre to the queries'. A query is at c + p and a row at x, with
 * lengths C, P and X, all in the units of the rows' cell. Half their squared distance is
 *
 *     (C² + P² + X²) / 2 + p·c - x·c - p·x,
 *
 * so once each side has been projected on the axis, a pair costs one product of stored steps. The
 * three products err by at most `product` (C P + C X + P X) <= `product` (C² + P² + X²).
 *
 * The projections rule out most pairs, since no distance is shorter than its part along the axis.
 * A row within r of the query has x·c >= C² + p·c - r C. */
#ifndef FAROUT_METRIC_AXIS_H
#define FAROUT_METRIC_AXIS_H

#include "metric/filter.h"

/* C, and the ratio of the two cells' scales either way, must be below the first of these, and a
 * range below the second. Nothing then overflows float32, and AXIS_ABSOLUTE covers underflow. */
#define AXIS_LIMIT 0x1p20F
#define AXIS_LONGEST_RANGE 0x1p40F
#define AXIS_ABSOLUTE 0x1p-40F
#define SHORTEST_AXIS 0x1p-30F

/* The relative error of a product, with room for the roundings of the float32 sums around it. */
static inline float axis_error(const struct filter *filter)
{
    return (float)(filter->product + 2 * filter->relative);
}

/* A query's range: the r within which it looks, widened by the error of p·c over C. */
static inline float axis_range(float error, double distance, float length)
{
    return (float)((distance + error * length) * (1 + 2 * error));
}

/* A row matters to a query only if its x·c reaches this, plus p·c, less C times the range. */
static inline float axis_start(float error, float square, float length, float cell_radius)
{
    return square * (1 - 2 * error) - 2 * error * length * cell_radius - AXIS_ABSOLUTE;
}

/* No more than p·c, from `lead` = C * range - p·c. A long range leaves few of its digits. */
static inline float axis_product(float length, float range, float lead)
{
    return length * range * (1 - 0x1p-21F) - lead;
}

/* What each of C², P² and X² adds to a lower bound on half the squared distance. */
static inline float axis_share(float error, float half_square)
{
    return half_square * (1 - 2 * error);
}

#endif
