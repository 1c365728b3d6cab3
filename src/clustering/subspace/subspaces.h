/* Subspace clusters: the rows of the dense units that have the same columns, divided by DBSCAN. */
#ifndef FAROUT_CLUSTERING_SUBSPACE_SUBSPACES_H
#define FAROUT_CLUSTERING_SUBSPACE_SUBSPACES_H

#include "clustering/subspace/groups.h"
#include "clustering/subspace/loaded_table.h"
#include "search/tables.h"

struct subspaces {
    /* Sorted by columns, and then by first rows. Rows are indexed as in struct loaded_table. */
    struct unit_group *clusters;
    size_t cluster_count;
    int64_t *numbers;      /* of each row, in the input */
    struct groups *groups; /* holds the clusters' columns and rows */

    size_t subspace_count; /* before DBSCAN */
    double units, kept_units;
    double steps, estimated_steps;
};

/* Pass `*found` zeroed, and free it whether or not this succeeds. */
farout_status farout_subspaces_find(struct job *job, struct table *table, struct subspaces *found,
                                    struct search_stats *stats, farout_error *error);
void farout_subspaces_free(struct subspaces *found);

/* Replaces each of `found`'s groups by its DBSCAN clusters, if it has any (clusters.c). */
farout_status farout_subspaces_cluster(struct job *job, const struct loaded_table *data,
                                       struct subspaces *found, struct search_stats *stats,
                                       farout_error *error);

#endif
