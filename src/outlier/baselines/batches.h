/* Reads a table once, as batches of fresh queries, and keeps `ahead` further rows in memory. */
#ifndef FAROUT_OUTLIER_BASELINES_BATCHES_H
#define FAROUT_OUTLIER_BASELINES_BATCHES_H

#include "outlier/baselines/scan_order.h"
#include "outlier/candidates.h"

struct batches {
    const struct job *job;
    struct scan_order *order;
    size_t batch_rows, ahead;
    size_t first, next; /* the latest batch's positions, in the scan order */
    size_t read;        /* the end of the positions in the ring */

    /* A ring of batch_rows + ahead positions, as the table gives them */
    char *values;
    int64_t *rows;
};

/* The first four fields must be set. Close the batches even if this fails. */
farout_status farout_batches_open(struct batches *batches, farout_error *error);
void farout_batches_close(struct batches *batches);

static inline bool batches_left(const struct batches *batches)
{
    return batches->next < (size_t)batches->order->shape.positions;
}

/* Appends the next batch to `list`, which must have room for its rows. */
farout_status farout_batches_next(struct batches *batches, struct candidates *list,
                                  farout_error *error);

/* A rows_fn for the positions in the ring, whose context is the batches. */
farout_status farout_batches_copy(void *context, size_t first, const struct piece *piece,
                                  farout_error *error);

#endif
