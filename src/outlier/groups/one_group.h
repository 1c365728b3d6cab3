/* The search of one group, in the way that suits its size and the score. */
#ifndef FAROUT_OUTLIER_GROUPS_ONE_GROUP_H
#define FAROUT_OUTLIER_GROUPS_ONE_GROUP_H

#include "outlier/discords/discords.h"
#include "search/group_walk.h"

/* What the searches of all the groups share. They only read it. */
struct group_scoring {
    const struct outlier_request *request; /* for the whole tables */
    struct scored_row threshold;           /* no wanted row of any group ranks after it */
    struct series_pair series;             /* only for --window */
    struct mapped_array scores;            /* by row number; only if they are known already */
};

/* Makes a finished ranking of the group's outliers. Free it whether or not this succeeds. */
farout_status farout_group_rank(const struct group_scoring *scoring,
                                const struct group_visit *visit, struct ranking **ranking,
                                farout_error *error);
/* Copies entries [first, first + count) of that ranking, with the input's row numbers. */
farout_status farout_group_read(const struct group_visit *visit, const struct ranking *ranking,
                                int64_t first, size_t count, struct scored_row *entries,
                                farout_error *error);

#endif
