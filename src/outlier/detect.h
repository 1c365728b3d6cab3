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

#endif
