/* A lower bound on the float64 distances from a query to the rows of a cell, with no margin at all.
 *
 * A row with a huge value, such as 9.97e36, is at exactly the same float64 distance from all the
 * ordinary rows. A bound with any margin leaves every one of those pairs to be computed.
 *
 * The rows lie in a box, the cell's centre plus or minus its radius in each column. The point of
 * the box that is nearest the query differs from it by no more than a row does, in every column.
 * Rounding never reverses an order, so each difference, square, sum and root that metric/metric.h
 * takes for that point is no larger than the one it takes for the row.
 *
 * That tie starts at about 1e17 radii from a cell. Up to about 1e13 the CPU's filter still
 * decides pairs, and a GPU's, or a direct tile, up to about 1e4. A row in between meets the
 * whole table in float64. */
#ifndef FAROUT_METRIC_BOX_H
#define FAROUT_METRIC_BOX_H

#include "metric/metric.h"

/* The size of the difference from that point in one column. */
FAROUT_INLINE double box_gap(double value, double centre, double radius)
{
    return fabs(value - max_real(centre - radius, min_real(value, centre + radius)));
}

/* It takes the steps of metric_distance. Returns 0 for a metric whose steps may reverse an order,
 * and for those in which no value is huge. */
FAROUT_INLINE double box_distance(struct metric metric, const double *query, const double *centre,
                                  double radius, size_t columns)
{
    double sum = 0, largest = 0, squares = 0, scaled_squares = 0;
    for (size_t j = 0; j < columns; j++) {
        double gap = box_gap(query[j], centre[j], radius);
        sum += gap;
        largest = max_real(gap, largest);
        squares += gap * gap;
    }
    if (metric.kind != METRIC_EUCLIDEAN)
        return metric.kind == METRIC_MANHATTAN   ? sum
               : metric.kind == METRIC_CHEBYSHEV ? largest
                                                 : 0;
    /* Near its two limits, euclidean_from_sum might scale a row's sum and not this one. */
    if (squares <= DBL_MAX)
        return squares >= 0x1p-960 && squares < 0x1p1022 ? sqrt(squares) : 0;
    for (size_t j = 0; j < columns; j++) {
        double gap = box_gap(query[j], centre[j], radius) * 0x1p-600;
        scaled_squares += gap * gap;
    }
    return sqrt(scaled_squares) / 0x1p-600;
}

#endif
