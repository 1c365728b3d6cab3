/* Computes a value for each row of a graph from values of its neighbours, in bounded memory. */
#ifndef FAROUT_NEIGHBORS_JOIN_H
#define FAROUT_NEIGHBORS_JOIN_H

#include "neighbors/graph.h"

/* Computes a node's result, given a value for each of its edges. Several threads call it at
 * once. */
typedef double combine_fn(void *context, const struct node *node, size_t k,
                          const double *neighbor_values, double own_value);

/* The sorters of values hold `struct row_value`. Either may be NULL, and its values are then 0. */
struct join {
    const struct sorter *graph;
    const struct sorter *neighbor_values; /* for every row that can be a neighbour */
    const struct sorter *own_values;      /* for the graph's rows */
    combine_fn *combine;
    void *context;
};

/* Makes `*values` a finished sorter of `struct row_value`. Free it also after a failure. */
farout_status farout_join(struct job *job, const struct join *join, struct sorter **values,
                          farout_error *error);

#endif
