/* The guards, which keep a pipeline from going on with doubtful data. They fail with
 * FAROUT_ERROR_GUARD. The share of dropped rows is checked elsewhere, as the table opens. */
#ifndef FAROUT_COMMANDS_GUARD_H
#define FAROUT_COMMANDS_GUARD_H

#include "search/tables.h"

/* Trips if the outliers are too large a share of the rows that were scored, or a column was left
 * out for more gaps than --max-dropped allows. */
farout_status farout_guard_outliers(const struct job *job, struct tables tables, int64_t outliers,
                                    farout_error *error);

/* Trips if --emit would pass rows or values that were not checked as inliers, and the options do
 * not allow that. --missing allows it for gaps, and only --max-dropped for small groups. */
farout_status farout_guard_emit(const struct job *job, struct tables tables, int64_t unscored,
                                farout_error *error);

#endif
