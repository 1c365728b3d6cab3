/* Reads a table by row number rather than by position, with NO_ROW for each dropped row. */
#ifndef FAROUT_PAIRWISE_ROW_READER_H
#define FAROUT_PAIRWISE_ROW_READER_H

#include "io/spill/spill_buffer.h"
#include "table/table.h"

struct row_reader {
    struct table *table;
    struct table_shape shape;
    size_t count; /* of row numbers */

    /* A prepared store lacks its dropped rows and may be shuffled, so it is copied in row order.
     * The copy has a tag for each row, and then the rows' values. A tag is the row's number plus 1,
     * or 0 for a row that the store lacks. */
    bool copied;
    struct spill_buffer copy;
};

/* Close the reader whether or not this succeeds. Closing also accepts a zeroed reader. */
farout_status farout_row_reader_open(struct row_reader *reader, struct job *job,
                                     struct table *table, farout_error *error);
void farout_row_reader_close(struct row_reader *reader);

/* Like farout_table_read, but `first` is a row number. `type` is the table's or float64. */
farout_status farout_row_reader_read(const struct row_reader *reader, size_t lane, size_t first,
                                     size_t count, farout_type type, void *values, int64_t *rows,
                                     farout_error *error);

#endif
