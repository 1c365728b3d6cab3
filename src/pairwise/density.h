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

/* Makes a row's value of the sum of the other rows' terms. */
typedef double density_form_fn(double others);

farout_status farout_density_sum(struct job *job, const struct ordered *source,
                                 density_form_fn *form, struct density *density,
                                 struct search_stats *stats, farout_error *error);

/* The densities or, with --log, their logarithms. */
farout_status farout_density_find(struct job *job, struct table *table, struct density *density,
                                  struct search_stats *stats, farout_error *error);

#endif
