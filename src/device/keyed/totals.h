/* The totals of metric/total.h for rows with keys. They are added in any order, so they decide only
 * what is not close. */
#ifndef FAROUT_DEVICE_KEYED_TOTALS_H
#define FAROUT_DEVICE_KEYED_TOTALS_H

#include "device/keyed/trees.h"
#include "metric/chord.h"
#include "metric/vector_total.h"

/* A pair whose total is below this is strictly nearer than one at `total`. */
INLINED double total_within(double total)
{
    return total < LEAST_DOUBLE_TOTAL ? 0 : min_real(total, DBL_MAX) * (1 - CHORD_MARGIN);
}

INLINED double add_one(enum total_kind kind, double total, double difference)
{
    double size = fabs(difference);
    return kind == TOTAL_SQUARES     ? total + size * size
           : kind == TOTAL_ABSOLUTES ? total + size
           : kind == TOTAL_UNEQUAL   ? total + (size > 0)
                                     : max_real(total, size);
}

INLINED double add_lanes(enum total_kind kind, double total, const double_vector *lanes)
{
    double a = (*lanes)[0], b = (*lanes)[1], c = (*lanes)[2], d = (*lanes)[3];
    return kind == TOTAL_LARGEST ? max_real(total, max_real(max_real(a, b), max_real(c, d)))
                                 : total + ((a + b) + (c + d));
}

/* Adds the numbers' part for the nearest point from `low` to `high`. If those are the same, as for
 * a row, it is quicker. */
INLINED double add_numbers(enum total_kind kind, const struct keyed_block *block,
                           const double *point, double total, const double *low, const double *high,
                           bool is_row)
{
    size_t j = block->keys.count, columns = block->columns;
    if (j + VECTOR_LANES <= columns) {
        double_vector lanes = {0}, zero = {0};
        for (; j + VECTOR_LANES <= columns; j += VECTOR_LANES) {
            double_vector gap = VECTOR_AT(low + j) - VECTOR_AT(point + j);
            if (!is_row) {
                double_vector above = VECTOR_AT(point + j) - VECTOR_AT(high + j);
                gap = (double_vector)(((mask_vector)gap & (gap > zero)) |
                                      ((mask_vector)above & (above > zero)));
            }
            add_term(kind, &lanes, &gap);
        }
        total = add_lanes(kind, total, &lanes);
    }
    for (; j < columns; j++)
        total =
            add_one(kind, total,
                    point[j] - (is_row ? low[j] : max_real(low[j], min_real(point[j], high[j]))));
    return total;
}

INLINED double row_total(enum total_kind kind, const struct keyed_block *block, const double *point,
                         const double *row)
{
    struct keys keys = block->keys;
    double total = 0;
    size_t j = 0;
    if (keys.count >= VECTOR_LANES) {
        double_vector lanes = {0};
        for (; j + VECTOR_LANES <= keys.count; j += VECTOR_LANES) {
            mask_vector unequal = VECTOR_AT(row + j) != VECTOR_AT(point + j);
            add_key_term(kind, &lanes, &unequal, &VECTOR_AT(keys.weights + j));
        }
        total = add_lanes(kind, total, &lanes);
    }
    for (; j < keys.count; j++)
        total = add_one(kind, total, keys.weights[j] * (row[j] != point[j]));
    return add_numbers(kind, block, point, total, row, row, true);
}

#endif
