/* Gives each row of a table the class that its nearest training rows vote for. */
#ifndef FAROUT_NEIGHBORS_CLASSIFY_H
#define FAROUT_NEIGHBORS_CLASSIFY_H

#include "io/spill/sorter.h"
#include "neighbors/labels.h"
#include "search/tables.h"

enum {
    DEFAULT_LARGEST_K = 25, /* what --select-k tries up to, unless -k is given */
    CONFUSION_CLASSES = 100
};

struct prediction {
    int64_t row;
    uint32_t class;
    /* Only where a table is classified by its own rows */
    uint32_t given;   /* the row's own class */
    double agreement; /* the share of the votes that went to that class */
};

struct classification {
    struct labels *labels;
    struct sorter *predictions; /* of struct prediction */
    size_t k;
    size_t copies; /* the most times that an input row is in a separate training table too */

    /* Leave-one-out validation for --select-k, of each k up to `tried`. held_out[k - 1] counts the
     * training rows that their k nearest other rows classify correctly. */
    size_t tried;
    int64_t training_rows;
    int64_t *held_out;

    /* How many input rows have a label, and for how many of those the prediction equals it */
    int64_t labelled, correct;
    /* Counts at [actual * CONFUSION_CLASSES + predicted]; NULL if there are more classes */
    int64_t *confusion;
};

/* The queries are the input, and the reference is the training table, which has a label column.
 * They may be one scanned table, which then loses its rows that have no label. No row votes for
 * itself. Pass `classification` zeroed, and end it whether or not this succeeds. It may outlive the
 * job, but not the job's budget. */
farout_status farout_classify_tables(struct job *job, struct tables tables,
                                     struct classification *classification,
                                     struct search_stats *stats, farout_error *error);
void farout_classification_end(struct classification *classification);

#endif
