/* The lists of Orca, Diskaware and DROID, and the steps on them that the thesis's pseudocode calls.
 *
 * They are the batch B, the staging buffer R and the candidates Q. On a GPU they stay on the
 * device. Otherwise, and for what its kernels do not do, they are the host's own.
 *
 * The kernels of device/resident/ need the Euclidean, cosine or correlation metric, rows without
 * keys, no second table and, in OpenCL, float64. With them the host gets back only the counts of
 * survivors from each iteration. */
#ifndef FAROUT_OUTLIER_BASELINES_LISTS_H
#define FAROUT_OUTLIER_BASELINES_LISTS_H

#include "outlier/baselines/context.h"

enum list { LIST_BATCH, LIST_STAGING, LIST_BUFFER };

/* A size that the options do not give is the usual one, or as much as fits in 1 / `part` of the
 * memory. With a part of 0 it takes no room of its own. */
struct list_size {
    size_t usual, part;
};

struct list_sizes {
    struct list_size batch, neighbors, buffer;
};

struct list_plan {
    struct list_sizes host, gpu; /* the second were found quickest on Hopper */
    bool stages;                 /* whether it has a staging buffer */
    size_t sample_batches;       /* of neighbours, which are read ahead of the batch */
    size_t ranked_batches;       /* the most for classify_best, once the ranking is full */
};

/* A step drops the queries that the baseline's goal no longer admits. */
struct list_ops {
    size_t (*count)(const struct baseline_context *baseline, enum list list);
    /* Replaces the batch by the next. */
    schedule_fn *next_batch;
    /* Compares the batch and the first `most` candidates with each other, a neighbour batch at a
     * time, until no row of the batch is left. Surviving candidates go to the back. */
    farout_status (*meet_candidates)(struct baseline_context *baseline, size_t most,
                                     farout_error *error);
    /* Compares the batch with the rows that have been read ahead of it. */
    schedule_fn *meet_following;
    /* Moves the first `count` of a list to the back of another, which must have room. */
    farout_status (*move)(struct baseline_context *baseline, enum list from, size_t count,
                          enum list to, farout_error *error);

    /* These take queries through the whole table together, and rank those that are left. The second
     * takes the `count` candidates with the highest bounds, and then prunes the others. */
    schedule_fn *classify_batch;
    farout_status (*classify_best)(struct baseline_context *baseline, size_t count,
                                   farout_error *error);
};

/* The batches whose following rows have not all been in a batch, and the latest. */
static inline size_t staging_rows(size_t batch_rows, size_t ahead)
{
    return round_up(ahead, batch_rows) + batch_rows;
}

static inline size_t buffer_room(const struct baseline_context *baseline)
{
    return baseline->buffer_rows - baseline->lists->count(baseline, LIST_BUFFER);
}

/* Sets the baseline's `lists` and their sizes. */
farout_status farout_lists_open(struct baseline_context *baseline, const struct list_plan *plan,
                                farout_error *error);

/* Appends what is left of the batch to a list. Fails if the buffer has no room. */
farout_status farout_lists_save_batch(struct baseline_context *baseline, enum list to,
                                      farout_error *error);
/* Reports that the latest batch is done, and how many candidates there are now. */
void farout_lists_advance(struct baseline_context *baseline);
/* Classifies all the candidates, as the last phase. */
farout_status farout_lists_classify_buffer(struct baseline_context *baseline, farout_error *error);

extern const struct list_ops farout_host_lists;

/* The two kinds. The second needs a `table_device` from farout_resident_open. */
farout_status farout_host_lists_open(struct baseline_context *baseline,
                                     const struct list_plan *plan, farout_error *error);
farout_status farout_resident_lists_open(struct baseline_context *baseline,
                                         const struct list_plan *plan, farout_error *error);

#endif
