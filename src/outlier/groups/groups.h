/* The outliers of tables that have a grouping: one ranking of all the groups' rows or, with
 * --per-group, one of each group's. */
#ifndef FAROUT_OUTLIER_GROUPS_GROUPS_H
#define FAROUT_OUTLIER_GROUPS_GROUPS_H

#include "io/spill/sorter.h"
#include "outlier/request.h"

/* Adds the outliers to the request's ranking. If `scores` is not NULL it has every row's, as
 * `struct row_value`, and they are only ranked. */
farout_status farout_search_groups(const struct outlier_request *request,
                                   const struct sorter *scores, farout_error *error);

#endif
