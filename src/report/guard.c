/* Stops a run that finds more outliers than a sound table would have. */
#include "report/guard.h"

#include <inttypes.h>

farout_status farout_guard_outliers(const struct job *job, struct tables tables, int64_t outliers,
                                    farout_error *error)
{
    int64_t rows = farout_table_shape(tables.queries).rows;
    double share = (double)outliers / (double)rows, most = job->options->max_outliers;
    if (share <= most)
        return FAROUT_OK;
    return FAROUT_FAIL(error, FAROUT_ERROR_GUARD,
                       "%s: %" PRId64 " of %" PRId64 " rows (%.3g%%) are outliers, which is more "
                       "than --max-outliers %g allows; nothing was written",
                       farout_table_name(tables.queries), outliers, rows, 100 * share, most);
}
