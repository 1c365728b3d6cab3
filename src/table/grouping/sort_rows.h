/* Copies a table's rows in the order of their groups. */
#ifndef FAROUT_TABLE_GROUPING_SORT_ROWS_H
#define FAROUT_TABLE_GROUPING_SORT_ROWS_H

#include "table/state.h"

/* Makes `*sorted` a finished sorter of the records of records.h, in one pass. It has the kept
 * rows and, for --window, the others as gaps. Free it whether or not this succeeds. */
farout_status farout_sort_by_group(struct table *table, struct sorter **sorted,
                                   farout_error *error);

#endif
