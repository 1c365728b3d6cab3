/* Checks that the rows of a series are evenly spaced in time, if its columns say when they are. */
#ifndef FAROUT_TABLE_SPACING_H
#define FAROUT_TABLE_SPACING_H

#include "table/table.h"

enum row_mark {
    ROW_PRESENT = 1,
    ROW_AFTER_JUMP = 2,
    ROW_AFTER_GROUP = 4, /* the row before it is in another group */
    ROW_STARTS_WINDOW = 8,
    ROW_IN_WINDOW = 16
};

struct spacing {
    char column[128]; /* of the times, such as "Date + Time"; empty if there is none */
    bool unreadable;  /* it is named as times, but they are written in an unknown way */
    int64_t jumps;
};

/* `marks` has ROW_PRESENT and ROW_AFTER_GROUP for the rows, in the order of series.h. Adds
 * ROW_AFTER_JUMP where the time jumps, and fails if it repeats or falls. */
farout_status farout_spacing_check(struct table *table, uint8_t *marks, struct spacing *spacing,
                                   farout_error *error);

#endif
