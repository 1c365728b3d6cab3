/* Finds the position of a row number in a table. The two differ only in a prepared store. */
#ifndef FAROUT_EXPLAIN_ROW_LOCATOR_H
#define FAROUT_EXPLAIN_ROW_LOCATOR_H

#include "search/tables.h"

struct row_position {
    int64_t row, position;
    size_t index; /* the caller's own */
};

struct row_locator;

/* Call it before the search. If the table is a shuffled store, its row numbers are then recorded as
 * the search reads them, which saves a pass. Free `*locator` whether or not this succeeds, before
 * the table. */
farout_status farout_row_locator_new(struct table *table, struct row_locator **locator,
                                     farout_error *error);
void farout_row_locator_free(struct row_locator *locator);

/* Sorts `wanted` by row, and sets the positions. */
farout_status farout_row_locator_find(struct row_locator *locator, struct row_position *wanted,
                                      size_t count, struct search_stats *stats,
                                      farout_error *error);

int64_t farout_row_locator_spilled_bytes(const struct row_locator *locator);

#endif
