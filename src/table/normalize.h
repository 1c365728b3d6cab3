/* The definition of a z-normalised window. */
#ifndef FAROUT_TABLE_NORMALIZE_H
#define FAROUT_TABLE_NORMALIZE_H

#include <stddef.h>

/* Gives finite values mean 0 and population deviation 1, or makes them all 0 if they are all equal.
 * The result depends on those values alone. */
void farout_normalize(const double *restrict values, size_t count, double *restrict normal);

#endif
