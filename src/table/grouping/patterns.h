/* What a column's values show within the groups, as a time that starts again for each sensor. */
#ifndef FAROUT_TABLE_GROUPING_PATTERNS_H
#define FAROUT_TABLE_GROUPING_PATTERNS_H

#include "table/state.h"

/* The values rise if they fall in no group, and some group has enough of them to tell. They rise
 * evenly if each group also has one step from row to row. */
enum rise { RISE_ANY, RISE_EVEN };

/* Whether a loaded column rises at least as `wanted`, where `enough` values can tell. */
farout_status farout_rises_in_groups(struct table *table, size_t column, enum rise wanted,
                                     int64_t enough, bool *rises, farout_error *error);

#endif
