/* A score for every row, in the order of the rows. */
#ifndef FAROUT_NEIGHBORS_SCORES_H
#define FAROUT_NEIGHBORS_SCORES_H

#include "io/spill/sorter.h"
#include "search/tables.h"

/* Each gives a finished store of `struct row_value`, to be freed also after a failure. The first
 * is for the scores that follow from a row's own distances. */
farout_status farout_scores_find(struct job *job, struct tables tables, struct sorter **scores,
                                 struct search_stats *stats, farout_error *error);
farout_status farout_scores_lof(struct job *job, struct tables tables, struct sorter **scores,
                                struct search_stats *stats, farout_error *error);

#endif
