/* A table read by row number rather than by position, with NO_ROW for each row that was dropped. */
#ifndef FAROUT_PAIRWISE_ROW_READER_H
#define FAROUT_PAIRWISE_ROW_READER_H

#include "io/spill/spill_buffer.h"
#include "table/table.h"

struct ordered {
    struct table *table;
    struct table_shape shape;
    size_t count; /* of row numbers */

    /* A prepared store lacks its dropped rows and may be shuffled, so it is copied: first each
     * row's number plus 1, which leaves 0 for those it lacks, and then their values. */
    bool copied;
    struct spill_buffer copy;
};

/* Close it whether or not this succeeds. Closing also accepts one that is all zeros. */
farout_status farout_ordered_open(struct ordered *ordered, struct job *job, struct table *table,
                                  farout_error *error);
void farout_ordered_close(struct ordered *ordered);

/* As farout_table_read, in a `type` that is the table's or float64. */
farout_status farout_ordered_read(const struct ordered *ordered, size_t lane, size_t first,
                                  size_t count, farout_type type, void *values, int64_t *rows,
                                  farout_error *error);

#endif
