/* Finds the columns that hold numbers but no measurements: identifiers, counters, times and labels,
 * and whatever stands beside an embedding. */
#ifndef FAROUT_TABLE_MEANINGS_H
#define FAROUT_TABLE_MEANINGS_H

#include "table/summary.h"

/* A vector of this many floats is taken for an embedding. */
enum { WIDE_VECTOR = 32 };

/* As `inspect` and notices call it. */
const char *farout_meaning_name(enum meaning meaning);

/* Changes the fates of such columns. `census` has a summary for each loaded column, by its slot.
 * The table's list of used columns must be made anew afterwards. */
farout_status farout_meanings_find(struct table *table, const struct summary *census,
                                   farout_error *error);

/* Whether two columns are elements of one vector. */
bool farout_same_vector(const struct source *source, size_t one, size_t other);

#endif
