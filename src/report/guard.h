/* --max-outliers. Its twin, --max-dropped, is checked before the search, as the table opens. */
#ifndef FAROUT_REPORT_GUARD_H
#define FAROUT_REPORT_GUARD_H

#include "search/tables.h"

/* FAROUT_ERROR_GUARD if the outliers are too large a share of the rows that were scored. */
farout_status farout_guard_outliers(const struct job *job, struct tables tables, int64_t outliers,
                                    farout_error *error);

#endif
