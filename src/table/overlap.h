/* Recognises the rows that two tables have in common because they read the same files. */
#ifndef FAROUT_TABLE_OVERLAP_H
#define FAROUT_TABLE_OVERLAP_H

#include "table/table.h"

/* Finds the most times that `reference` lists any one file of `table`, under whatever names. That
 * is 0 if they share no file. */
farout_status farout_overlap_copies(const struct table *table, const struct table *reference,
                                    size_t *copies, farout_error *error);

/* Whether both are the same row of the same file. */
bool farout_is_same_row(const struct table *table, int64_t row, const struct table *other,
                        int64_t other_row);

#endif
