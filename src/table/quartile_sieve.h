/* Picks out the few values that lie near a quartile, from several columns at once. */
#ifndef FAROUT_TABLE_QUARTILE_SIEVE_H
#define FAROUT_TABLE_QUARTILE_SIEVE_H

#include "base/vectors.h"
#include "table/summary.h"

enum { SIEVE_ROWS = 512 };

/* Each lane is a column. */
struct sieve {
    double_vector low[QUARTILES], high[QUARTILES]; /* NaN where there is nothing to find */

    /* What was found: how many values lie below each interval, and those that lie in any. */
    mask_vector below[QUARTILES];
    size_t counts[VECTOR_LANES];
    double values[VECTOR_LANES][SIEVE_ROWS];
};

/* Takes a vector from each of at most SIEVE_ROWS rows of `width` values. */
void farout_sieve_sift(struct sieve *sieve, const double *values, size_t width, size_t count);

#endif
