/* A table's scaling, and how it is applied to a row. */
#ifndef FAROUT_TABLE_SCALE_ROW_H
#define FAROUT_TABLE_SCALE_ROW_H

#include "base/vectors.h"
#include "job/settings/table.h"

#include <stddef.h>

/* For each used column: x becomes (x * prescale - centre) / spread. The prescale is a power of two
 * that keeps the arithmetic within range, and is 1 for all but extreme columns. */
struct scaling {
    enum scale_kind kind;
    double clip; /* 0 for none */
    double *prescale, *centre, *spread;
    double *weights; /* NULL without --weight */
};

static inline double standardised(const struct scaling *scaling, size_t j, double value)
{
    return (value * scaling->prescale[j] - scaling->centre[j]) / scaling->spread[j];
}

static inline double clipped(double value, double limit)
{
    value = value < limit ? value : limit;
    return value > -limit ? value : -limit;
}

static inline double column_weight(const struct scaling *scaling, size_t j)
{
    return scaling->weights ? scaling->weights[j] : 1;
}

/* Scales, clips and then weights columns [first, end) of a row. */
INLINED void scale_row(double *restrict values, const struct scaling *scaling, size_t first,
                       size_t end)
{
    if (scaling->kind != SCALE_NONE)
        for (size_t j = first; j < end; j++)
            values[j] = standardised(scaling, j, values[j]);
    if (scaling->clip > 0)
        for (size_t j = first; j < end; j++)
            values[j] = clipped(values[j], scaling->clip);
    if (scaling->weights)
        for (size_t j = first; j < end; j++)
            values[j] *= scaling->weights[j];
}

#endif
