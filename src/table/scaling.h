/* Chooses the kind of a table's scaling, and each column's centre and spread. */
#ifndef FAROUT_TABLE_SCALING_H
#define FAROUT_TABLE_SCALING_H

#include "table/summary.h"

/* As the option spells it. */
const char *farout_scale_name(enum scale_kind kind);

/* Sets the kind, which stays SCALE_AUTO if it depends on the statistics. Returns whether the
 * scaling is settled: there is none, or a store recorded it for these very rows and columns. */
bool farout_scaling_choose(struct table *table);

/* Whether the kind needs standard deviations. */
static inline bool needs_moments(const struct scaling *scaling)
{
    return scaling->kind != SCALE_NONE && scaling->kind != SCALE_MINMAX;
}

/* Replaces SCALE_AUTO by zscore or none. `summaries` are those of the used columns. */
farout_status farout_scaling_decide(struct table *table, const struct summary *summaries,
                                    farout_error *error);

/* Sets the centres and spreads. It may change the summaries' prescales. */
farout_status farout_scaling_fit(struct table *table, struct summary *summaries,
                                 farout_error *error);

/* Gives `table` the scaling of `reference`, whose columns it has. */
void farout_scaling_copy(struct table *table, const struct table *reference);

/* Gives each used column its weight. Fails if --weight names a column that is not used. */
farout_status farout_scaling_take_weights(struct table *table, farout_error *error);

#endif
