/* Scales rows to length 1, at any magnitude that float64 holds. */
#include "table/unit.h"

#include "metric/direction.h"

#include <math.h>

enum { LANES = LENGTH_LANES };

static inline double larger(double known, double value)
{
    return known > fabs(value) ? known : fabs(value);
}

/* In lanes, so that no comparison waits for the one before it. */
static double largest_of(const double *row, size_t count)
{
    double lanes[LANES] = {0}, largest = 0;
    size_t j = 0;
    for (; j + LANES <= count; j += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] = larger(lanes[lane], row[j + lane]);
    for (size_t lane = 0; lane < LANES; lane++)
        largest = larger(largest, lanes[lane]);
    for (; j < count; j++)
        largest = larger(largest, row[j]);
    return largest;
}

/* Brings the largest value near 1 by a power of two, so that no square that matters overflows or
 * underflows. Returns false if all are 0. */
static bool bring_into_range(double *row, size_t count)
{
    double largest = largest_of(row, count);
    uint64_t exponent = double_bits(largest) >> 52;
    double factor = double_from_bits((exponent < 2046 ? 2046 - exponent : 1) << 52);
    for (size_t j = 0; j < count; j++)
        row[j] *= factor;
    return largest > 0;
}

static inline double sum_of(const double *row, size_t count, bool squares)
{
    double lanes[LANES] = {0}, sum = 0;
    size_t j = 0;
    for (; j + LANES <= count; j += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += squares ? row[j + lane] * row[j + lane] : row[j + lane];
    for (size_t lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    for (; j < count; j++)
        sum += squares ? row[j] * row[j] : row[j];
    return sum;
}

static void subtract(double *row, size_t count, double amount)
{
    for (size_t j = 0; j < count; j++)
        row[j] -= amount;
}

static inline bool make_unit(double *row, size_t count, bool centred)
{
    if (!bring_into_range(row, count))
        return false;
    if (centred) {
        /* This cancels a large offset before the mean is rounded, and leaves a constant row 0. */
        subtract(row, count, row[0]);
        subtract(row, count, sum_of(row, count, false) / (double)count);
    }
    double length = sqrt(sum_of(row, count, true));
    if (length == 0)
        return false;
    for (size_t j = 0; j < count; j++)
        row[j] /= length;
    return true;
}

#ifdef __x86_64__
/* The same operations in the same order, and so the same bits, four at a time. */
static __attribute__((target("avx2"), flatten)) bool make_unit_avx2(double *row, size_t count,
                                                                    bool centred)
{
    return make_unit(row, count, centred);
}
#endif

bool farout_unit_row(double *row, size_t count, bool centred)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return make_unit_avx2(row, count, centred);
#endif
    return make_unit(row, count, centred);
}
