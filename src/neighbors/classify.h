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

struct row_class {
    int64_t row, class;
};

struct classification {
    struct labels *labels;
    struct sorter *predictions; /* of struct row_class */
    size_t k;

    /* --select-k: at [j], how many training rows their j + 1 nearest others classify rightly */
    size_t tried;
    int64_t training_rows;
    int64_t *held_out;

    /* The rows of the input that have a label of their own, and those that were given it */
    int64_t judged, correct;
    /* Counts at [own class * CONFUSION_CLASSES + given class]; NULL if there are more classes */
    int64_t *confusion;
};

/* The tables are the input and the training table, which has a label. End the classification, which
 * starts zeroed, whether or not this succeeds. It needs only the job's budget afterwards. */
farout_status farout_classify_tables(struct job *job, struct tables tables,
                                     struct classification *classification,
                                     struct search_stats *stats, farout_error *error);
void farout_classification_end(struct classification *classification);

#endif
