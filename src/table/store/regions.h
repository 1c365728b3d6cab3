/* An order of a table's rows in which nearby rows come together: by region, and then by position.
 * It depends on the table alone, never on the threads or the budget.
 *
 * A search that cuts such a table into blocks finds most of a row's neighbours in the row's own
 * block. Finding the regions takes one more pass over the table, and any reordering one more over
 * the store. */
#ifndef FAROUT_TABLE_STORE_REGIONS_H
#define FAROUT_TABLE_STORE_REGIONS_H

#include "table/state.h"

/* Fewer rows than this are searched as quickly in any order. */
enum { FEWEST_ORDERED_ROWS = 1 << 16 };

struct regions;

/* Reads a sample, and then the whole of a scanned table. Free `*regions` whether or not this
 * succeeds. */
farout_status farout_regions_find(struct table *table, struct regions **regions,
                                  farout_error *error);
void farout_regions_free(struct regions *regions);

/* Gives the places in that order of positions [first, first + count), which must follow those of
 * the last call. A dropped row gets NO_ROW. */
farout_status farout_regions_place(struct regions *regions, int64_t first, size_t count,
                                   int64_t *places, farout_error *error);

#endif
