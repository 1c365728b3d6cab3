/* Finds out which of the input's rows a table has kept, by reading the table once. */
#ifndef FAROUT_TABLE_KEPT_ROWS_H
#define FAROUT_TABLE_KEPT_ROWS_H

#include "io/spill/mapped_array.h"
#include "table/table.h"

/* Receives the next `count` positions, as farout_table_read gives them. */
typedef farout_status table_block_fn(void *context, const int64_t *rows, const char *values,
                                     size_t count, farout_error *error);

/* Reads every position in small blocks, on this thread. `phase` names the pass in the progress. */
farout_status farout_table_visit_blocks(struct job *job, struct table *table, const char *phase,
                                        table_block_fn *visit, void *context, farout_error *error);

/* Makes `kept` a bitmap with a bit for each row number. If every row was kept, it has no items and
 * the table is not read. Close `kept` whether or not this succeeds. */
farout_status farout_kept_rows_find(struct job *job, struct table *table, struct mapped_array *kept,
                                    farout_error *error);

/* Leaves out rows that were kept until now, in a table that has been scanned. The scaling stays as
 * it is. */
farout_status farout_table_drop_rows(struct table *table, const int64_t *rows, size_t count,
                                     farout_error *error);

static inline bool row_is_marked(const struct mapped_array *bitmap, int64_t row)
{
    return ((const uint8_t *)bitmap->items)[row / 8] >> row % 8 & 1;
}

static inline bool row_is_kept(const struct mapped_array *kept, int64_t row)
{
    return !kept->items || row_is_marked(kept, row);
}

#endif
