/* A distance as one total over the columns and a last step, for the jobs that have a tolerance and
 * may therefore add in any order. Every term comes from the difference of two values and none is
 * negative, so nothing cancels: the relative error is as small for near duplicates, and far from
 * the origin, as anywhere. */
#ifndef FAROUT_METRIC_TOTAL_H
#define FAROUT_METRIC_TOTAL_H

#include "metric/metric.h"

enum total_kind { TOTAL_SQUARES, TOTAL_ABSOLUTES, TOTAL_LARGEST, TOTAL_UNEQUAL, TOTAL_POWERS };

/* Stands for a distance that its total is too inexact to give; metric_distance must compute it. */
#define UNRESOLVED (-1.0)

/* In a total above these, the terms that underflowed in float64 or in float32 are negligible. */
#define LEAST_DOUBLE_TOTAL 0x1p-960
#define LEAST_FLOAT_TOTAL 0x1p-90

/* Past this squared chord, about 162 degrees, the angle is too sensitive to the rows' lengths. */
#define MOST_SQUARED_CHORD 3.9

FAROUT_INLINE enum total_kind total_kind_of(struct metric metric)
{
    switch (metric.kind) {
    case METRIC_MANHATTAN:
        return TOTAL_ABSOLUTES;
    case METRIC_CHEBYSHEV:
        return TOTAL_LARGEST;
    case METRIC_HAMMING:
        return TOTAL_UNEQUAL;
    case METRIC_MINKOWSKI:
        return TOTAL_POWERS;
    default:
        return TOTAL_SQUARES;
    }
}

FAROUT_INLINE bool total_can_underflow(struct metric metric)
{
    return metric.kind == METRIC_EUCLIDEAN || metric.kind == METRIC_MINKOWSKI;
}

/* The least total to trust: `least`, or 0 if no term can underflow. Values that are 0 or at least
 * `smallest` in size differ by 0 or by at least one unit in its last place. If that step cannot
 * underflow then even a total of 0 is exact, and duplicates need no recomputing. */
FAROUT_INLINE double least_total(struct metric metric, farout_type type, double smallest,
                                 double least)
{
    double step = smallest * (type == FAROUT_FLOAT32 ? FLT_EPSILON : DBL_EPSILON) / 2;
    return pow(step, metric.kind == METRIC_MINKOWSKI ? metric.p : 2) >= least ? 0 : least;
}

FAROUT_INLINE double distance_from_total(struct metric metric, double total, double least,
                                         size_t columns)
{
    bool in_range = total >= least && total <= DBL_MAX;
    switch (metric.kind) {
    case METRIC_EUCLIDEAN:
        return in_range ? sqrt(total) : UNRESOLVED;
    case METRIC_MINKOWSKI:
        return in_range ? pow(total, 1 / metric.p) : UNRESOLVED;
    case METRIC_COSINE:
    case METRIC_CORRELATION:
        return total / 2;
    case METRIC_ANGLE:
    case METRIC_HAVERSINE:
        return total <= MOST_SQUARED_CHORD ? 2 * asin(sqrt(total) / 2) * metric_radian(metric)
                                           : UNRESOLVED;
    case METRIC_HAMMING:
        return total / (double)columns;
    default:
        return total;
    }
}

#endif
