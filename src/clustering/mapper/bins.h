/* Runs DBSCAN in every bin of a cover. */
#ifndef FAROUT_CLUSTERING_MAPPER_BINS_H
#define FAROUT_CLUSTERING_MAPPER_BINS_H

#include "clustering/mapper/profile.h"

/* Fills the cover's `labels`, and each bin's count of clusters. The largest bin must fit in the
 * budget, but the table need not. `profile` may be NULL. */
farout_status farout_bins_cluster(struct row_scan *scan, struct cover *cover,
                                  struct dbscan_params params, struct profile *profile,
                                  farout_error *error);

#endif
