/* Which of the input's rows a table has kept. */
#ifndef FAROUT_TABLE_KEPT_ROWS_H
#define FAROUT_TABLE_KEPT_ROWS_H

#include "io/spill/mapped_array.h"
#include "table/table.h"

/* Gives a bit for each row number, in one pass; or no items, if every row was kept. Close `kept`
 * whether or not this succeeds. */
farout_status farout_presence_find(struct job *job, struct table *table, struct mapped_array *kept,
                                   farout_error *error);

static inline bool is_present(const struct mapped_array *kept, int64_t row)
{
    return !kept->items || ((const uint8_t *)kept->items)[row / 8] >> row % 8 & 1;
}

#endif
