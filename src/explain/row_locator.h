/* Finds the positions of rows. Only in a prepared store do the two differ. */
#ifndef FAROUT_EXPLAIN_ROW_LOCATOR_H
#define FAROUT_EXPLAIN_ROW_LOCATOR_H

#include "search/tables.h"

struct place_of {
    int64_t row, position;
    size_t index; /* the caller's own */
};

struct places;

/* Comes before the search. If the table is a shuffled store, the search's reads then leave a list
 * of its rows, which saves a pass. Free `*places` whether or not this succeeds, before the table.
 */
farout_status farout_places_new(struct table *table, struct places **places, farout_error *error);
void farout_places_free(struct places *places);

/* Sorts `wanted` by row, and sets the positions. */
farout_status farout_places_find(struct places *places, struct place_of *wanted, size_t count,
                                 struct search_stats *stats, farout_error *error);

int64_t farout_places_spilled_bytes(const struct places *places);

#endif
