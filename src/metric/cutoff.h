/* What a tile compares a query's closeness with, in any metric. Distances passed in are in the
 * table's units, and `scale` takes them to the cell's.
 *
 * The quadratic metrics use the dot product of metric/filter.h. For the others a "direct" tile
 * folds the differences between the same rounded rows, and closeness is minus the result:
 *
 *     Manhattan   the sum of |difference|
 *     Chebyshev   the largest |difference|
 *     Minkowski   the sum of (|difference| * factor)^p, which is 1 at the distance in question
 *     Hamming     how many |difference| exceed `factor`, and so cannot be rounding
 *
 * Rounding moves a row by at most `product` times its length, so by the triangle inequality it
 * moves the distance by at most that much, measured in the metric. */
#ifndef FAROUT_METRIC_CUTOFF_H
#define FAROUT_METRIC_CUTOFF_H

#include "metric/chord.h"
#include "metric/filter.h"

/* A tile's power may be off by this much, in the base and again in the result. */
#define POWER_ERROR 0x1p-12

/* A higher power gives the same distance to well within that error. */
FAROUT_INLINE float tile_exponent(struct metric metric)
{
    return (float)min_real(metric.p, 0x1p20);
}

/* A query as it meets a cell. */
struct meeting {
    double square;      /* Q² */
    double cell_radius; /* in the cell's units */
    double scale;
};

struct gauge {
    double cut;
    double factor; /* for a direct tile */
};

/* All that is fixed for a search. */
struct gauges {
    struct chords chords;
    struct filter filter;
    double columns;
};

FAROUT_INLINE double direct_rounding(const struct gauges *gauges, struct meeting meeting)
{
    return gauges->filter.product * (sqrt(meeting.square) + meeting.cell_radius) +
           sqrt(gauges->filter.absolute);
}

/* Widens `distance` by all that a tile can be off, for a `side` of +1, or narrows it for -1. */
FAROUT_INLINE struct gauge norm_gauge(const struct gauges *gauges, struct meeting meeting,
                                      double distance, double side)
{
    bool powers = gauges->chords.metric.kind == METRIC_MINKOWSKI;
    double relative = (gauges->columns + 16) * 0x1p-23 + (powers ? 4 * POWER_ERROR : 0);
    double limit = (min_real(distance * meeting.scale, 0x1p100) +
                    side * gauges->chords.most * direct_rounding(gauges, meeting)) *
                   (1 + side * relative);
    struct gauge gauge = {powers ? -1 : -limit, 1 / max_real(limit, 0x1p-60)};
    if (limit < 0x1p-60)
        gauge.cut = INFINITY;
    return gauge;
}

/* A row whose closeness is below the cut is farther than `distance`. */
FAROUT_INLINE struct gauge lower_gauge(const struct gauges *gauges, struct meeting meeting,
                                       double distance)
{
    struct gauge gauge = {0, 0};
    if (metric_is_quadratic(gauges->chords.metric)) {
        gauge.cut = filter_lower_cut(&gauges->filter, meeting.square, meeting.cell_radius,
                                     outer_chord(&gauges->chords, distance) * meeting.scale);
    } else if (gauges->chords.metric.kind == METRIC_HAMMING) {
        double count = round(min_real(distance, 1.0) * gauges->columns);
        gauge.cut = count / gauges->columns > distance ? 1 - count : -count;
        gauge.factor = direct_rounding(gauges, meeting);
    } else {
        gauge = norm_gauge(gauges, meeting, distance, 1);
    }
    return gauge;
}

/* Rounded values that agree may hide a difference. */
FAROUT_INLINE bool has_upper_gauge(struct metric metric)
{
    return metric.kind != METRIC_HAMMING;
}

/* A row whose closeness reaches the cut is nearer than `distance`. */
FAROUT_INLINE struct gauge upper_gauge(const struct gauges *gauges, struct meeting meeting,
                                       double distance)
{
    if (!metric_is_quadratic(gauges->chords.metric))
        return norm_gauge(gauges, meeting, distance, -1);
    double chord = inner_chord(&gauges->chords, distance) * meeting.scale;
    struct gauge gauge = {
        filter_upper_cut(&gauges->filter, meeting.square, meeting.cell_radius, chord), 0};
    return gauge;
}

#endif
