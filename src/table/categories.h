/* Categorical columns, as numbers that the search needs to know nothing about.
 *
 * Each category becomes two columns that hold 0.5 in its rows and 0 in the others. Rows of
 * different categories then differ in four columns, which adds exactly 1 to their squared distance.
 */
#ifndef FAROUT_TABLE_CATEGORIES_H
#define FAROUT_TABLE_CATEGORIES_H

#include "table/cleaned.h"

#include <float.h>

enum { MAX_CATEGORIES = 1024 }; /* over all categorical columns */

/* The key that --missing mean gives a gap, which is thus a category of its own. */
#define GAP_CATEGORY (-DBL_MAX)

struct categories {
    size_t count;
    /* Ordered by column and then by key. */
    struct category {
        size_t column; /* among the used ones */
        double key;
    } items[MAX_CATEGORIES];
};

/* Stands for a cell's text: its value if it is a short number, NaN if it is missing, and otherwise
 * a 62-bit hash in the form of a number of at least 2^512. */
double farout_category_key(struct text text);

/* Scans the table for table->categories. */
farout_status farout_categories_find(struct table *table, farout_error *error);

static inline size_t indicator_count(const struct table *table)
{
    return table->categories ? 2 * table->categories->count : 0;
}

/* Fills the indicator columns of a row, the last of which arrive holding the keys. Returns false
 * for a key that the scan did not see. */
bool farout_categories_expand(const struct table *table, double *row);

#endif
