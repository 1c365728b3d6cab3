/* Which rows of a table a search gave a score. A row has none if it was dropped for a gap, if its
 * group is too small or, with --window, if it is in no whole window. */
#ifndef FAROUT_RESULT_EMIT_SCORED_H
#define FAROUT_RESULT_EMIT_SCORED_H

#include "io/spill/mapped_array.h"
#include "table/table.h"

struct scored_rows {
    int64_t unscored; /* of the rows that pass --where */
    /* A bool for each row number. It is opened only if some row may be unscored. */
    struct mapped_array flags;
};

/* Start `scored` zeroed, and close its flags whether or not this succeeds. */
farout_status farout_scored_find(struct scored_rows *scored, struct table *table,
                                 farout_error *error);

static inline bool is_scored(const struct scored_rows *scored, int64_t row)
{
    return scored->unscored == 0 || ((const bool *)scored->flags.items)[row];
}

#endif
