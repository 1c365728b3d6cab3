/* Chooses the origin and scale of the map that route.h describes. */
#include "device/route.h"

#include "metric/euclidean.h"
#include "metric/filter.h"

#include <stdlib.h>
#include <string.h>

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double farout_map_frame(const double *const *rows, size_t count, size_t columns, double *origin)
{
    double least_median = INFINITY, scale = 0;
    for (size_t i = 0; i < count; i += 4) {
        double distances[MAP_SAMPLE];
        for (size_t j = 0; j < count; j++)
            distances[j] = euclidean(rows[i], rows[j], FAROUT_FLOAT64, columns);
        qsort(distances, count, sizeof *distances, ascending);
        if (i > 0 && distances[count / 2] >= least_median)
            continue;
        least_median = distances[count / 2];
        memcpy(origin, rows[i], columns * sizeof *origin);
        scale = 0;
        for (size_t j = count / 2; j < count && scale == 0; j++)
            scale = unit_scale(distances[j]);
    }
    return scale > 0 ? scale : 1;
}
