/* Reads a table in the order of its row numbers, whatever the rows' positions, with NO_ROW for each
 * dropped row. A row's index in a reader is its number, unless the reader is packed. */
#ifndef FAROUT_PAIRWISE_ROW_READER_H
#define FAROUT_PAIRWISE_ROW_READER_H

#include "io/spill/spill_buffer.h"
#include "table/table.h"

struct row_reader {
    struct table *table;
    struct table_shape shape;
    size_t count; /* of indexes */
    bool packed;

    /* A prepared store lacks its dropped rows and may be shuffled, so it is copied in row order.
     * The copy has a tag for each row, and then the rows' values. A tag is the row's number plus 1,
     * or 0 for a row that the store lacks. */
    bool copied;
    struct spill_buffer copy;
    struct spill_buffer numbers; /* of the rows in the copy, if the reader is packed */
};

/* Close the reader whether or not this succeeds. Closing also accepts a zeroed reader. */
farout_status farout_row_reader_open(struct row_reader *reader, struct job *job,
                                     struct table *table, farout_error *error);
void farout_row_reader_close(struct row_reader *reader);

static inline bool drops_most_rows(const struct row_reader *reader)
{
    return (size_t)reader->shape.rows <= reader->count / 2;
}

/* If most rows were dropped, packs the table and gives the other rows consecutive indexes, in the
 * same order. Some indexes may still be of rows that were dropped for a gap. */
farout_status farout_row_reader_pack(struct row_reader *reader, struct job *job,
                                     farout_error *error);
/* The row numbers of indexes [first, first + count). Several threads may call it at once. */
farout_status farout_row_reader_numbers(const struct row_reader *reader, size_t first, size_t count,
                                        int64_t *numbers, farout_error *error);

/* Like farout_table_read, but `first` and `rows` are indexes. `type` is the table's or float64. */
farout_status farout_row_reader_read(const struct row_reader *reader, size_t lane, size_t first,
                                     size_t count, farout_type type, void *values, int64_t *rows,
                                     farout_error *error);

#endif
