/* The reference's own scores, each of which leaves its row out. A new row's p-value is its place
 * among them. */
#ifndef FAROUT_NEIGHBORS_CALIBRATION_H
#define FAROUT_NEIGHBORS_CALIBRATION_H

#include "job/settings/outliers.h"
#include "outlier/ranking.h"
#include "search/tables.h"

struct calibration {
    struct ranking *top; /* with --per-group, of each group that the queries have */
    int64_t rows;        /* that have such a score; not for --per-group */
};

/* Ranks the rows of the reference that `wanted` selects, and fails if it has too few for the job's
 * level. Free `top` whether or not this succeeds. */
farout_status farout_calibrate(struct job *job, struct table *reference,
                               const struct outlier_settings *wanted,
                               struct calibration *calibration, struct search_stats *stats,
                               farout_error *error);

#endif
