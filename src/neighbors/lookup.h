/* Looks up a value for each edge of a graph, a batch of nodes at a time, in bounded memory. */
#ifndef FAROUT_NEIGHBORS_LOOKUP_H
#define FAROUT_NEIGHBORS_LOOKUP_H

#include "io/spill/spill_buffer.h"
#include "neighbors/graph.h"

/* The batch of nodes that starts at node `index` times the capacity of a batch. */
struct node_batch {
    char *nodes;
    size_t index, count;
};

/* What is asked for an edge, and then its answer. */
union request {
    int64_t row;
    double value;
};

struct lookup {
    struct job *job;
    const struct sorter *values;
    size_t k, batch_capacity;

    /* The values are read a window at a time. */
    size_t windows, window_capacity, window_count;
    struct row_value *window;

    /* Only with several windows */
    int64_t *first_rows;      /* of each window */
    size_t *starts;           /* by window: where its requests start among those of a batch */
    union request *requests;  /* of a batch, by window */
    struct spill_buffer file; /* for each batch its `starts`, and then its `requests` */
};

/* `values` holds a `struct row_value` for every row that can be a neighbour. Close the lookup even
 * if this fails. Closing also accepts one that is all zeros. */
farout_status farout_lookup_open(struct lookup *lookup, struct job *job,
                                 const struct sorter *values, size_t window_capacity,
                                 size_t batch_capacity, farout_error *error);
void farout_lookup_close(struct lookup *lookup);

/* Does what must come before the first batch is looked up. `nodes` is working space for a batch. */
farout_status farout_lookup_prepare(struct lookup *lookup, const struct sorter *graph, char *nodes,
                                    farout_error *error);

/* Gives the values of the batch's neighbours, k for each node. */
farout_status farout_lookup_batch(struct lookup *lookup, struct node_batch batch, double *values,
                                  farout_error *error);

#endif
