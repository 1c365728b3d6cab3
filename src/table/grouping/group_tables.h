/* One group at a time as tables, whose positions are the group's rows in order. They have the whole
 * tables' columns and row numbers, and their scaling too unless the job is --per-group. Ids must be
 * asked of the whole tables. */
#ifndef FAROUT_TABLE_GROUPING_GROUP_TABLES_H
#define FAROUT_TABLE_GROUPING_GROUP_TABLES_H

#include "table/grouping/grouping.h"
#include "table/summary.h"

struct group_tables {
    struct grouping *grouping;
    struct table views[SIDES];

    /* Only for --per-group */
    struct summary *summaries;
    double *scales;
};

/* The tables use the threads, budget and monitor of `job`. Close them whether or not this succeeds.
 * Closing also accepts ones that are all zeros. */
farout_status farout_group_tables_open(struct group_tables *tables, struct job *job,
                                       struct grouping *grouping, farout_error *error);
void farout_group_tables_close(struct group_tables *tables);

farout_status farout_group_tables_select(struct group_tables *tables, const struct group *group,
                                         farout_error *error);

/* The selected group's part of one of the whole tables. */
static inline struct table *group_table(struct group_tables *tables, const struct table *whole)
{
    return &tables->views[side_of(whole)];
}

#endif
