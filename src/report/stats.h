/* What a run did, as JSON. */
#ifndef FAROUT_REPORT_STATS_H
#define FAROUT_REPORT_STATS_H

#include "outlier/detect.h"

struct run_stats {
    struct table_shape shape;
    struct detect_stats search;
    int64_t outliers;
    double cutoff; /* NaN when no row is reported */
    int64_t prepared_bytes, spilled_bytes;
    double prepare_seconds, search_seconds, seconds;
};

/* The caller frees `*json`. */
farout_status farout_stats_json(const struct job *job, const struct run_stats *stats, char **json,
                                farout_error *error);

#endif
