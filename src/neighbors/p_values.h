/* The p-values of new rows against a reference, and the cut-offs --false-alarms and --fdr. */
#ifndef FAROUT_NEIGHBORS_P_VALUES_H
#define FAROUT_NEIGHBORS_P_VALUES_H

#include "io/spill/sorter.h"
#include "outlier/ranking.h"
#include "search/tables.h"

/* In both, `*p_values` becomes a finished sorter of `struct row_value`, whose values go with the
 * entries of the ranking or of `scores`, in their order. Free it also after a failure. */

/* As farout_detect_tables. */
farout_status farout_p_values_detect(struct job *job, struct tables tables,
                                     const struct sorter *scores, struct ranking **ranking,
                                     struct sorter **p_values, struct search_stats *stats,
                                     farout_error *error);
/* For the scores of all the rows. */
farout_status farout_p_values_score(struct job *job, struct tables tables,
                                    const struct sorter *scores, struct sorter **p_values,
                                    struct search_stats *stats, farout_error *error);

#endif
