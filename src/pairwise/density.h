/* Each row's Gaussian density: the sum over all rows of exp(-(distance / bandwidth)² / 2). */
#ifndef FAROUT_PAIRWISE_DENSITY_H
#define FAROUT_PAIRWISE_DENSITY_H

#include "io/spill/sorter.h"
#include "pairwise/row_reader.h"
#include "search/tables.h"

struct density {
    struct sorter *values; /* of struct row_value; the caller frees it, also after a failure */
    double bandwidth;
};

/* Gives --bandwidth if set. The default is the root of the total variance, and a notice says so. */
farout_status farout_bandwidth_choose(struct job *job, const struct row_reader *reader,
                                      double *bandwidth, farout_error *error);

/* Turns the sum of the other rows' kernel terms into the value to store for a row. */
typedef double density_transform_fn(double others);

/* The records have the reader's indexes. */
farout_status farout_density_sum(struct job *job, const struct row_reader *reader,
                                 density_transform_fn *transform, struct density *density,
                                 struct search_stats *stats, farout_error *error);

/* Finds the densities or, with --log, their logarithms. */
farout_status farout_density_find(struct job *job, struct table *table, struct density *density,
                                  struct search_stats *stats, farout_error *error);

#endif
