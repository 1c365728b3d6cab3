/* A table in memory, divided by repeated k-means into partitions, each with its bounding box. */
#ifndef FAROUT_OUTLIER_BASELINES_PARTITIONS_H
#define FAROUT_OUTLIER_BASELINES_PARTITIONS_H

#include "outlier/baselines/context.h"

struct partition {
    size_t count;
    struct device *device; /* it holds these rows alone, unindexed */
    double *low, *high, *mean;
    double diagonal; /* of the box, Euclidean */
};

struct partitions {
    size_t count;
    struct partition *all;
    double *vectors; /* what the partitions point into */
};

/* Reads the table, and splits it until no partition has more than `most_rows`. The partitions come
 * in a seeded order. Pass them zeroed, and close them even if this fails. */
farout_status farout_partitions_open(struct partitions *partitions,
                                     struct baseline_context *baseline, size_t most_rows,
                                     farout_error *error);
/* Adds the devices' work to `stats`. */
void farout_partitions_close(struct partitions *partitions, struct search_stats *stats);

#endif
