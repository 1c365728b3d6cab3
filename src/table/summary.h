/* Counts, ranges, means and deviations of the used columns, over the values that reading gives.
 * They depend on the values and their positions alone, never on the threads, the budget or the
 * division into files. */
#ifndef FAROUT_TABLE_SUMMARY_H
#define FAROUT_TABLE_SUMMARY_H

#include "table/pattern.h"
#include "table/state.h"

struct summary {
    int64_t count;
    double min, max;
    /* A power of two that the values were multiplied by for the mean and the deviation. */
    double prescale;
    double mean, deviation; /* of the population */
    struct pattern pattern; /* only while table->gaps is GAPS_KEEP, and only if has_own_columns */
};

/* One pass, or two if `need_moments` and a column is too large or too small to be squared. Without
 * it, the mean and deviation of such a column are NaN. */
farout_status farout_summarise(struct table *table, bool need_moments, struct summary *summaries,
                               farout_error *error);

/* ---- Exact quartiles, for --scale robust (quartiles.c) ---- */

enum { QUARTILES = 3 };

/* The quartiles of each numeric column times its prescale, exact and interpolated as NumPy does.
 * Usually two or three passes. */
farout_status farout_quartiles(struct table *table, const struct summary *summaries,
                               double (*quartiles)[QUARTILES], farout_error *error);

#endif
