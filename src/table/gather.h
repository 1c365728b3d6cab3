/* The first step of reading a table: its used columns, with the gaps dealt with, but not scaled. */
#ifndef FAROUT_TABLE_GATHER_H
#define FAROUT_TABLE_GATHER_H

#include "source/target.h"
#include "table/table.h"

/* Reads the used columns, and applies table->gaps. A dropped row has NO_ROW and NaNs. */
farout_status farout_table_gather(struct table *table, size_t lane, int64_t first, size_t count,
                                  struct target target, int64_t *rows, farout_error *error);
/* The second half of that, for rows that have been read from the source. */
farout_status farout_table_treat_gaps(struct table *table, int64_t first, size_t count,
                                      struct target target, int64_t *rows, farout_error *error);

/* The error for a value that the plan did not expect. If the table has not been scanned, it now
 * needs revising; otherwise its file has changed. */
farout_status farout_refuse_unexpected(struct table *table, int64_t position, farout_error *error);

bool farout_doubles_are_finite(const double *values, size_t count);

#endif
