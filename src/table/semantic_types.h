/* Finds the columns whose numbers are no measurements. Their semantic types are identifiers,
 * counters, times and labels. Columns beside an embedding are left out too. */
#ifndef FAROUT_TABLE_SEMANTIC_TYPES_H
#define FAROUT_TABLE_SEMANTIC_TYPES_H

#include "table/summary.h"

/* A vector of this many floats is taken for an embedding. */
enum { WIDE_VECTOR = 32 };

/* As `inspect` and notices call it. */
const char *farout_semantic_type_name(enum semantic_type semantic_type);

/* Changes the fates of such columns. `all_summaries` has a summary for each loaded column, by its
 * slot. The table's list of used columns must be made anew afterwards. */
farout_status farout_semantic_types_find(struct table *table, const struct summary *all_summaries,
                                         farout_error *error);

/* Whether two columns are elements of one vector. */
bool farout_same_vector(const struct source *source, size_t one, size_t other);

#endif
