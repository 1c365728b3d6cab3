/* Takes a search for the pairs within a distance through the groups of --by. */
#ifndef FAROUT_NEIGHBORS_GROUP_PAIRS_H
#define FAROUT_NEIGHBORS_GROUP_PAIRS_H

#include "neighbors/pairs.h"
#include "search/tables.h"

/* As farout_radius_find and farout_duplicates_find, for tables that have a grouping. */
farout_status farout_radius_find_in_groups(struct job *job, struct tables tables, double radius,
                                           struct sorter **pairs, struct search_stats *stats,
                                           farout_error *error);
farout_status farout_duplicates_find_in_groups(struct job *job, struct tables tables, double radius,
                                               struct sorter **pairs, struct search_stats *stats,
                                               farout_error *error);

#endif
