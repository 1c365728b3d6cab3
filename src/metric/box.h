/* A lower bound on the float64 distances from a query to the rows of a cell, with no margin at all.
 *
 * A row with a huge value, such as 9.97e36, is at exactly the same float64 distance from all the
 * ordinary rows. A bound with any margin leaves every one of those pairs to be computed.
 *
 * The rows lie in a box, the cell's centre plus or minus its radius in each column. The point of
 * the box that is nearest the query differs from it by no more than a row does, in every column.
 * Rounding never reverses an order, so each difference, square, sum and root that metric/metric.h
 * takes for that point is no larger than the one it takes for the row. */
#ifndef FAROUT_METRIC_BOX_H
#define FAROUT_METRIC_BOX_H

#include "metric/metric.h"

/* Returns 0 where that argument fails. `nearest` is working space for one row. */
static inline double box_distance(struct metric metric, const double *query, const double *centre,
                                  double radius, size_t columns, double *nearest)
{
    /* These divide, or take an arctangent. */
    if (metric.kind == METRIC_MINKOWSKI || metric.kind == METRIC_ANGLE)
        return 0;
    for (size_t j = 0; j < columns; j++)
        nearest[j] = max_real(centre[j] - radius, min_real(query[j], centre[j] + radius));
    double distance = metric_distance(metric, query, nearest, FAROUT_FLOAT64, columns);
    /* Near these, euclidean_from_sum may scale one of two sums and not the other. */
    bool near_rescaling = distance < 0x1p-479 || (distance > 0x1p511 && distance < 0x1p513);
    return near_rescaling ? 0 : distance;
}

#endif
