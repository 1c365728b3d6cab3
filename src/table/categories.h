/* Categorical columns, as numbers that the search needs to know nothing about. They are written so
 * that a mismatch counts as a difference of exactly 1 in one column does:
 *
 *   Euclidean   two columns for each category, which hold 0.5 in its rows and 0 in the others
 *   Manhattan   one such column
 *   Chebyshev   one, which holds 1
 *   Hamming     the category's number, in one column for them all
 *
 * A weight multiplies those values. Minkowski would need a P-th root of 0.5, and in the angular
 * metrics a mismatch has no size. */
#ifndef FAROUT_TABLE_CATEGORIES_H
#define FAROUT_TABLE_CATEGORIES_H

#include "table/state.h"

enum { MAX_CATEGORIES = 1024 }; /* over all categorical columns */

struct categories {
    size_t count;
    bool open; /* each column has one category more, for all the keys that are not listed */
    /* Ordered by column and then by key. */
    struct category {
        size_t column; /* among the used ones */
        double key;
    } items[MAX_CATEGORIES];
};

/* Scans the table for table->categories. */
farout_status farout_categories_find(struct table *table, farout_error *error);

/* The columns that stand for the categorical ones. */
size_t farout_indicator_count(const struct table *table);

/* Fills the indicator columns of a row, the last of which arrive holding the keys. Returns false
 * for a key that the scan did not see. */
bool farout_categories_expand(const struct table *table, double *row);

#endif
