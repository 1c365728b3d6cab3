/* Exact DBSCAN, with scikit-learn's labels.
 *
 * A core row has at least `min_points` rows at a distance of at most `epsilon`, itself included.
 * Core rows that near each other share a cluster, and clusters are numbered from 0 in the order of
 * their first core rows. Any other row joins the first cluster with a core row that near it. */
#ifndef FAROUT_CLUSTERING_DBSCAN_DBSCAN_H
#define FAROUT_CLUSTERING_DBSCAN_DBSCAN_H

#include "search/tables.h"

enum {
    NOISE = -1,    /* the label of a row in no cluster */
    FEW_ROWS = 256 /* up to this many, comparing every pair is quicker than using a device */
};

/* Row-major, and as farout_table_read gives them: finite, and of length 1 in an angular metric. */
struct points {
    const double *values;
    size_t count, columns;
};

struct crowding {
    double epsilon; /* finite */
    size_t min_points;
};

/* Fills a label for each row by comparing pairs, and returns the number of clusters. It allocates
 * nothing and cannot be cancelled, so any thread may call it for up to about FEW_ROWS. */
size_t farout_dbscan_directly(struct points points, struct metric metric, struct crowding crowding,
                              int32_t *labels);

/* A device that clusters one group of rows after another, in the metric of the job's options. */
struct dbscan;

struct dbscan_plan {
    size_t columns, min_points;
    size_t most_rows; /* in one group */
    size_t all_rows;  /* about how many in all the groups, to choose a device by */
};

/* Takes from the budget, now and never later, about 10 bytes for each value of the largest group,
 * or makes do with what is left. Close `*dbscan` whether or not this succeeds. */
farout_status farout_dbscan_open(struct job *job, struct dbscan_plan plan, struct dbscan **dbscan,
                                 farout_error *error);

/* Clusters a group of any size up to the plan's, in its columns. It uses the job's workers. */
farout_status farout_dbscan_run(struct dbscan *dbscan, struct points points, double epsilon,
                                int32_t *labels, size_t *clusters, farout_error *error);

/* Adds what the device did to `stats`. Accepts a NULL `dbscan`. */
void farout_dbscan_close(struct dbscan *dbscan, struct search_stats *stats);

#endif
