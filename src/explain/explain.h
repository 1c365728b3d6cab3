/* What the options "explain", "top-column" and "report" add to a ranking. */
#ifndef FAROUT_EXPLAIN_EXPLAIN_H
#define FAROUT_EXPLAIN_EXPLAIN_H

#include "explain/row_locator.h"
#include "io/spill/sorter.h"
#include "outlier/ranking.h"
#include "result/extra_columns.h"

/* It outlives the tables. Start it zeroed. */
struct explanation {
    struct extra_columns extra;    /* of width 0 for a report alone */
    struct spill_buffer page_data; /* empty without a report */
};

bool farout_wants_explanation(const struct job *job);

/* `p_values` go with the ranking's entries, and may be NULL. `locator` is for the queries' table.
 * End the explanation whether or not this succeeds. */
farout_status farout_explain(struct explanation *explanation, struct job *job, struct tables tables,
                             const struct ranking *ranking, const struct sorter *p_values,
                             struct row_locator *locator, struct search_stats *stats,
                             farout_error *error);
/* Leaves it zeroed. */
void farout_explanation_end(struct explanation *explanation);

#endif
