/* Z-normalises a window in three passes, at any magnitude that float64 holds. */
#include "table/series.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>

enum { LANES = 8 }; /* partial sums; their number is part of the result's definition */

static inline double total_of(const double *lanes)
{
    double total = 0;
    for (size_t lane = 0; lane < LANES; lane++)
        total += lanes[lane];
    return total;
}

/* Writes the differences from the first value, and returns their sum. That cancels a large offset
 * before the mean is rounded, and leaves a constant window exactly 0. */
static inline double shift(const double *restrict values, size_t count, double before, double after,
                           double *restrict shifted)
{
    double lanes[LANES] = {0}, first = values[0] * before;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += shifted[i + lane] = (values[i + lane] * before - first) * after;
    double sum = total_of(lanes);
    for (; i < count; i++)
        sum += shifted[i] = (values[i] * before - first) * after;
    return sum;
}

static inline double variance_of(const double *values, size_t count, double mean)
{
    double lanes[LANES] = {0};
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += (values[i + lane] - mean) * (values[i + lane] - mean);
    double sum = total_of(lanes);
    for (; i < count; i++)
        sum += (values[i] - mean) * (values[i] - mean);
    return sum / (double)count;
}

void farout_normalize(const double *restrict values, size_t count, double *restrict normal)
{
    double mean = shift(values, count, 1, 1, normal) / (double)count;
    double variance = variance_of(normal, count, mean);
    if (!(variance >= 0x1p-900 && variance <= DBL_MAX)) {
        /* Huge values shrink before they are subtracted, and tiny differences grow afterwards. */
        bool tiny = variance < 1;
        mean =
            shift(values, count, tiny ? 1 : 0x1p-600, tiny ? 0x1p600 : 1, normal) / (double)count;
        variance = variance_of(normal, count, mean);
    }
    double factor = variance > 0 ? 1 / sqrt(variance) : 0;
    for (size_t i = 0; i < count; i++)
        normal[i] = (normal[i] - mean) * factor;
}
