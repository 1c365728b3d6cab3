/* Computes a value for each row of a graph from values of its neighbours, in bounded memory. */
#ifndef FAROUT_NEIGHBORS_JOIN_H
#define FAROUT_NEIGHBORS_JOIN_H

#include "neighbors/graph.h"

/* `theirs` has a value for each of the node's edges. Several threads call it at once. */
typedef double formula_fn(void *context, const struct node *node, size_t k, const double *theirs,
                          double own);

/* The stores of values hold `struct row_value`. Either may be NULL, and its values are then 0. */
struct join {
    const struct sorter *graph;
    const struct sorter *theirs; /* for every row that can be a neighbour */
    const struct sorter *own;    /* for the graph's rows */
    formula_fn *formula;
    void *context;
};

/* Gives a finished store of values, to be freed also after a failure. */
farout_status farout_join(struct job *job, const struct join *join, struct sorter **values,
                          farout_error *error);

#endif
