/* Decides how a table is cleaned: which columns are left out, what becomes of the remaining gaps,
 * and how each column is scaled, in that order. */
#ifndef FAROUT_TABLE_PLAN_H
#define FAROUT_TABLE_PLAN_H

#include "table/state.h"

/* Chooses the columns without reading them, presuming no gaps. Returns whether that is enough. */
bool farout_plan_presume(struct table *table);
/* Scans the table, and settles its columns, gaps and scaling. If its source follows a scanned
 * `reference`, which may be NULL, it is cleaned in the same way as that. */
farout_status farout_plan_scan(struct table *table, struct table *reference, farout_error *error);
/* Makes room in a scanned reference's shape for categories that only other tables have. */
void farout_plan_expect_others(struct table *reference);

#endif
