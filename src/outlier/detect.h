/* The outlier search of an open table, from the options to the ranked rows. */
#ifndef FAROUT_OUTLIER_DETECT_H
#define FAROUT_OUTLIER_DETECT_H

#include "io/spill/sorter.h"
#include "outlier/ranking.h"
#include "search/tables.h"

/* Checks the options against the tables, searches, and gives the notices about the result. The
 * ranking comes back finished, and holds memory from the job's budget. Free it even after a
 * failure. If `scores` is not NULL it has every row's, as `struct row_value`, and there is no
 * search. */
farout_status farout_detect_tables(struct job *job, struct tables tables,
                                   const struct sorter *scores, struct ranking **ranking,
                                   struct search_stats *stats, farout_error *error);
/* The same for the rows that `wanted` selects in place of the job's options, and with no notices
 * about them. */
farout_status farout_rank_tables(struct job *job, struct tables tables,
                                 const struct outlier_settings *wanted, const struct sorter *scores,
                                 struct ranking **ranking, struct search_stats *stats,
                                 farout_error *error);

/* The rows that get a score. With windows it is all that were kept. */
int64_t farout_ranked_rows(const struct job *job, const struct table *queries);

#endif
