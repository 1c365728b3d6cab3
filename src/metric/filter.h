/* The error bounds that let a low-precision dot product decide most pairs.
 *
 * A cell's rows are stored relative to its centre and scaled by a power of two; all lengths here
 * are in those units. For a query q and a row x, of lengths Q and X, the squared distance is
 * Q² + X² - 2 q·x. A tile computes
 *
 *     closeness = q·x - weight * X² / 2
 *
 * with an error of at most a Q X + b X² / 2, where a + b <= `product`. As X is at most the cell's
 * radius R,
 *
 *     2 Q X <= X² + Q min(Q, 2 R),
 *
 * so the row's share of the error folds into `weight` and the query's into the value that
 * closeness is compared with. One comparison a pair then gives either end of the interval. The
 * error grows with neither the cell's radius nor a far query's Q², so heavy tails stay cheap. */
#ifndef FAROUT_METRIC_FILTER_H
#define FAROUT_METRIC_FILTER_H

#include "base/numbers.h"

#include <float.h>
#include <math.h>

struct filter {
    double product;  /* the relative error of closeness */
    double relative; /* error of a length or its square, the float64 routine's included */
    double absolute; /* error of a squared distance, from underflow */
};

/* Rows as 16-bit integers, each scaled to this length; their dot products are exact in 32 bits. */
#define INT16_LENGTH 32000.0F

FAROUT_INLINE struct filter int16_filter(size_t columns)
{
    /* Rounding moves each component by half a step. Lengths are summed in float32. */
    double rounding = sqrt((double)columns) / 2 / INT16_LENGTH + 0x1p-21;
    double relative = ((double)columns + 16) * 0x1p-24;
    struct filter filter = {rounding * (2 + rounding) + 2 * relative, relative, 0x1p-78};
    return filter;
}

/* The same filter for a query so far outside the cell that `relative` Q² would swamp the rest of
 * the margin, if its Q² is summed in float64. `relative` then covers only that sum and the float64
 * routine. Rounding the cut to float32 goes into `product`: a cut matters only where some closeness
 * can reach it, within 2 Q R of 0. The tile keeps the weight of the first filter. */
FAROUT_INLINE struct filter distant_filter(struct filter filter, size_t columns)
{
    filter.product += 0x1p-21;
    filter.relative = ((double)columns + 16) * 0x1p-52;
    return filter;
}

/* Rows as fp16, no longer than HALF_RADIUS so that X² / 2 fits too, as two extra columns. */
#define HALF_RADIUS 256.0

FAROUT_INLINE struct filter half_filter(size_t columns)
{
    /* Each factor is rounded by 2^-11 at most. Tensor cores truncate as they add, which costs both
     * parts of closeness under 2^-21 a term. The total is a multiple of 2^-10, so that both weights
     * are fp16. A subnormal component is off by 2^-25, and Q √d 2^-24 <= Q² 2^-22 + d 2^-28. */
    double terms = (double)columns + 2;
    double product = 0x1p-10 * (1 + ceil((terms + 16) * 0x1p-10));
    struct filter filter = {product, 0x1p-20, terms * 0x1p-26 + 0x1p-20};
    return filter;
}

/* Rows as float32, for a device that works out the cuts in float32 too. */
FAROUT_INLINE struct filter float_filter(size_t columns)
{
    /* Each factor is rounded by 2^-24, and each term added by as much again: a is under columns + 4
     * of those, and b under twice that. The rest is for the dozen roundings of a cut. */
    double error = ((double)columns + 16) * 0x1p-22;
    struct filter filter = {error, error, 0x1p-78};
    return filter;
}

FAROUT_INLINE double filter_margin(const struct filter *filter, double square, double cell_radius,
                                   double distance)
{
    double length = sqrt(square);
    return filter->product * length * min_real(length, 2 * cell_radius) +
           filter->relative * (square + distance * distance) + filter->absolute;
}

/* With weight 1 - product, a row whose closeness is below this is farther than `distance` from
 * the query whose Q² is `square`. */
FAROUT_INLINE double filter_lower_cut(const struct filter *filter, double square,
                                      double cell_radius, double distance)
{
    return (square - distance * distance - filter_margin(filter, square, cell_radius, distance)) /
           2;
}

/* With weight 1 + product, a row whose closeness reaches this is nearer than `distance`. */
FAROUT_INLINE double filter_upper_cut(const struct filter *filter, double square,
                                      double cell_radius, double distance)
{
    distance = min_real(distance, 0x1p60);
    return (square - distance * distance + filter_margin(filter, square, cell_radius, distance)) /
           2;
}

/* The distance whose upper cut is `closeness`, or a little more. */
FAROUT_INLINE double filter_upper_distance(const struct filter *filter, double square,
                                           double cell_radius, double closeness)
{
    double bound = square + filter_margin(filter, square, cell_radius, 0) - 2 * closeness;
    return sqrt(max_real(bound, 0) * (1 + 4 * filter->relative) + filter->absolute);
}

#define LARGEST_MAGNITUDE 0x1p1000

/* The power of two that brings `magnitude` into [1/2, 1); 0 if it is too extreme to have one. */
FAROUT_INLINE double unit_scale(double magnitude)
{
    if (!(magnitude >= 0x1p-1000 && magnitude <= LARGEST_MAGNITUDE))
        return 0;
    int exponent;
    (void)frexp(magnitude, &exponent);
    return ldexp(1.0, -exponent);
}

#endif
