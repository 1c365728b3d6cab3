/* The metrics that measure an angle. OpenCL kernels include this too. */
#ifndef FAROUT_METRIC_ARC_H
#define FAROUT_METRIC_ARC_H

#include "base/numbers.h"
#include "metric/kind.h"

#include <math.h>
#include <stdbool.h>

/* Whether the distance is the angle between the rows. */
FAROUT_INLINE bool metric_is_arc(struct metric metric)
{
    return metric.kind == METRIC_ANGLE || metric.kind == METRIC_HAVERSINE;
}

/* One radian in the metric's unit, which for haversine is the degree. 1 in any other metric. */
FAROUT_INLINE double metric_radian(struct metric metric)
{
    return metric.kind == METRIC_HAVERSINE ? 180 / M_PI : 1;
}

#endif
