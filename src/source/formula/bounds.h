/* Rules out rows for --where from the bounds of their columns, without reading them. */
#ifndef FAROUT_SOURCE_FORMULA_BOUNDS_H
#define FAROUT_SOURCE_FORMULA_BOUNDS_H

#include "source/state.h"

/* Gives the bounds of one of the files' columns. */
typedef struct bounds bounds_fn(const void *context, size_t column);

/* False only if no row within the bounds passes. */
bool farout_conditions_may_hold(const struct source *source, bounds_fn *bounds_of,
                                const void *context);

#endif
