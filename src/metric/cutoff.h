/* What a tile compares a query's closeness with, in any metric. Distances passed in are in the
 * rows' own units, and `scale` takes them to the cell's.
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

/* The relative error of a tile's power function, in the base and again in the result. */
#define POWER_ERROR 0x1p-12

/* Caps the exponent: a higher one gives the same distance to well within POWER_ERROR. */
FAROUT_INLINE float tile_exponent(struct metric metric)
{
    return (float)min_real(metric.p, 0x1p20);
}

/* A query's position relative to one cell. */
struct query_geometry {
    double square;      /* Q² */
    double cell_radius; /* in the cell's units */
    double scale;
};

struct filter_cutoff {
    double cut;
    double factor; /* for a direct tile */
};

/* The metric and the filter's error bounds, which are fixed for a search. */
struct filter_model {
    struct chords chords;
    struct filter filter;
    double columns;
};

FAROUT_INLINE double direct_rounding(const struct filter_model *model,
                                     struct query_geometry geometry)
{
    return model->filter.product * (sqrt(geometry.square) + geometry.cell_radius) +
           sqrt(model->filter.absolute);
}

/* Widens `distance` by a direct tile's whole error for a `side` of +1, or narrows it for -1. */
FAROUT_INLINE struct filter_cutoff norm_cutoff(const struct filter_model *model,
                                               struct query_geometry geometry, double distance,
                                               double side)
{
    bool powers = model->chords.metric.kind == METRIC_MINKOWSKI;
    double relative = (model->columns + 16) * 0x1p-23 + (powers ? 4 * POWER_ERROR : 0);
    double limit = (min_real(distance * geometry.scale, 0x1p100) +
                    side * model->chords.most * direct_rounding(model, geometry)) *
                   (1 + side * relative);
    struct filter_cutoff cutoff = {powers ? -1 : -limit, 1 / max_real(limit, 0x1p-60)};
    if (limit < 0x1p-60)
        cutoff.cut = INFINITY;
    return cutoff;
}

/* A row whose closeness is below the cut is farther than `distance`. */
FAROUT_INLINE struct filter_cutoff lower_cutoff(const struct filter_model *model,
                                                struct query_geometry geometry, double distance)
{
    struct filter_cutoff cutoff = {0, 0};
    if (metric_is_quadratic(model->chords.metric)) {
        cutoff.cut = filter_lower_cut(&model->filter, geometry.square, geometry.cell_radius,
                                      outer_chord(&model->chords, distance) * geometry.scale);
    } else if (model->chords.metric.kind == METRIC_HAMMING) {
        double count = round(min_real(distance, 1.0) * model->columns);
        cutoff.cut = count / model->columns > distance ? 1 - count : -count;
        cutoff.factor = direct_rounding(model, geometry);
    } else {
        cutoff = norm_cutoff(model, geometry, distance, 1);
    }
    return cutoff;
}

/* Hamming distance has no upper cutoff: values that are equal once rounded may still differ. */
FAROUT_INLINE bool has_upper_cutoff(struct metric metric)
{
    return metric.kind != METRIC_HAMMING;
}

/* A row whose closeness reaches the cut is nearer than `distance`. */
FAROUT_INLINE struct filter_cutoff upper_cutoff(const struct filter_model *model,
                                                struct query_geometry geometry, double distance)
{
    if (!metric_is_quadratic(model->chords.metric))
        return norm_cutoff(model, geometry, distance, -1);
    double chord = inner_chord(&model->chords, distance) * geometry.scale;
    struct filter_cutoff cutoff = {
        filter_upper_cut(&model->filter, geometry.square, geometry.cell_radius, chord), 0};
    return cutoff;
}

#endif
