/* Subspace clusters: the rows of the dense units that have the same columns, divided by DBSCAN. */
#ifndef FAROUT_CLUSTERING_SUBSPACE_SUBSPACES_H
#define FAROUT_CLUSTERING_SUBSPACE_SUBSPACES_H

#include "clustering/subspace/groups.h"
#include "clustering/subspace/loaded_table.h"
#include "search/tables.h"

struct subspaces {
    /* By their columns, and then by their first rows. They count as the grid does. */
    struct unit_group *clusters;
    size_t cluster_count;
    int64_t *numbers;      /* of each row, in the input */
    struct groups *groups; /* holds the clusters' columns and rows */

    size_t subspace_count; /* before DBSCAN */
    double units, kept_units;
    double steps, forecast_steps;
};

/* Free `*found`, which starts as zeros, whether or not this succeeds. */
farout_status farout_subspaces_find(struct job *job, struct table *table, struct subspaces *found,
                                    struct search_stats *stats, farout_error *error);
void farout_subspaces_free(struct subspaces *found);

/* clusters.c: replaces each of `found`'s groups by its clusters, if it has any. */
farout_status farout_subspaces_divide(struct job *job, const struct grid *grid,
                                      struct subspaces *found, struct search_stats *stats,
                                      farout_error *error);

#endif
