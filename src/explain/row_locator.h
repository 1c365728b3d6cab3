/* Finds the position of a row number in a table. The two differ only in a prepared store, and in a
 * group, whose locator needs only its `table`. */
#ifndef FAROUT_EXPLAIN_ROW_LOCATOR_H
#define FAROUT_EXPLAIN_ROW_LOCATOR_H

#include "io/spill/spill_buffer.h"
#include "search/tables.h"

struct row_position {
    int64_t row, position;
    size_t index; /* the caller's own */
};

/* The row number of each position, `stride` bytes apart. */
struct row_list {
    struct spill_buffer bytes;
    size_t stride;
};

struct row_locator {
    struct table *table;
    struct row_list store, recorded; /* in the file, and as recorded during the search */
    bool shuffled;
};

/* Call it before the search. If the table is a shuffled store, its row numbers are then recorded as
 * the search reads them, which saves a pass. End `locator` whether or not this succeeds, before
 * the table. */
farout_status farout_row_locator_start(struct row_locator *locator, struct table *table,
                                       farout_error *error);
void farout_row_locator_end(struct row_locator *locator);

/* Sorts `wanted` by row, and sets the positions. */
farout_status farout_row_locator_find(struct row_locator *locator, struct row_position *wanted,
                                      size_t count, struct search_stats *stats,
                                      farout_error *error);

#endif
