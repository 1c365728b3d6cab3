/* Exact quartiles of a table's columns, for --scale robust. */
#ifndef FAROUT_TABLE_QUARTILES_H
#define FAROUT_TABLE_QUARTILES_H

#include "table/summary.h"

enum { QUARTILES = 3 };

/* The quartiles of each numeric column times its prescale, exact and interpolated as NumPy does.
 * Usually two to four passes. */
farout_status farout_quartiles(struct table *table, const struct summary *summaries,
                               double (*quartiles)[QUARTILES], farout_error *error);

#endif
