/* Some of a table's rows, as a table that a search can read. */
#ifndef FAROUT_TABLE_SUBSET_H
#define FAROUT_TABLE_SUBSET_H

#include "io/spill/mapped_array.h"
#include "table/table.h"

/* A set of one table's rows, by their numbers. */
struct row_set {
    struct mapped_array bits;
    int64_t count;
};

/* Makes an empty set. Closing accepts a set that is all zeros. */
farout_status farout_row_set_open(struct row_set *set, const struct table *table,
                                  farout_error *error);
void farout_row_set_close(struct row_set *set);
/* The table must have kept the row, and the set must not have it yet. */
void farout_row_set_add(struct row_set *set, int64_t row);

/* A subset is a packed table of its own, whose rows keep their numbers and their order. It is read
 * through the lanes of `whole`, which must outlast it and is no subset itself. Free `*subset`
 * whether or not these succeed. The first takes the rows of a set, and the second those at some
 * positions. */
farout_status farout_subset_of_rows(struct table *whole, const struct row_set *set,
                                    struct table **subset, farout_error *error);
farout_status farout_subset_of_range(struct table *whole, struct range positions,
                                     struct table **subset, farout_error *error);
/* Accepts NULL. */
void farout_subset_free(struct table *subset);

#endif
