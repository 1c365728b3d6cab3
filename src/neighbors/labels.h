/* The classes that a classifier tells apart, and the class of each training row. */
#ifndef FAROUT_NEIGHBORS_LABELS_H
#define FAROUT_NEIGHBORS_LABELS_H

#include "formats/values.h"
#include "table/table.h"

enum { MAX_CLASSES = 1 << 20 };

#define NO_CLASS UINT32_MAX

/* A class is a label's text, without the blanks around it. The training table's classes are
 * numbered in ascending order: by value if all are numbers, and otherwise by their bytes. */
struct labels;

/* Reads the kept rows' --label column. A row without a label is an error, or with `drops_missing`
 * is dropped from the table, which must have been scanned. Free the labels whether or not this
 * succeeds. */
farout_status farout_labels_read(struct job *job, struct table *table, bool drops_missing,
                                 struct labels **labels, farout_error *error);
void farout_labels_free(struct labels *labels);

uint32_t farout_labels_count(const struct labels *labels);
/* The text is valid until a class is added. */
struct text farout_labels_text(const struct labels *labels, uint32_t class);
int64_t farout_labels_spilled_bytes(const struct labels *labels);

/* Looks up the class of a training row. Any number of threads may call it at once. */
farout_status farout_labels_of_row(const struct labels *labels, int64_t row, uint32_t *class,
                                   farout_error *error);

/* Finds the class of a row of another table from that row's label, or NO_CLASS if the label is
 * missing. A number that is only spelt differently, as 1.0 for 1, gets the training table's class.
 * Any other new label becomes a new, last class. */
farout_status farout_labels_actual(struct labels *labels, struct table *table, int64_t row,
                                   uint32_t *class, farout_error *error);

#endif
