/* Reads a table by row number, through a temporary copy if its positions are not row numbers. */
#include "pairwise/row_reader.h"

#include "metric/euclidean.h"
#include "table/kept_rows.h"

#include <string.h>

static size_t row_bytes(const struct row_reader *reader)
{
    return reader->shape.columns * type_bytes(reader->shape.type);
}

static int64_t tag_offset(size_t row)
{
    return (int64_t)(row * sizeof(int64_t));
}

static int64_t values_offset(const struct row_reader *reader, size_t row)
{
    return tag_offset(reader->count) + (int64_t)(row * row_bytes(reader));
}

static farout_status copy_rows(void *context, const int64_t *rows, const char *values, size_t count,
                               farout_error *error)
{
    struct row_reader *reader = context;
    size_t bytes = row_bytes(reader);
    for (size_t i = 0; i < count; i++) {
        if (rows[i] == NO_ROW)
            continue;
        size_t row = (size_t)rows[i];
        int64_t tag = rows[i] + 1;
        FAROUT_TRY(farout_spill_write(&reader->copy, tag_offset(row), &tag, sizeof tag, error));
        FAROUT_TRY(farout_spill_write(&reader->copy, values_offset(reader, row), values + i * bytes,
                                      bytes, error));
    }
    return FAROUT_OK;
}

farout_status farout_row_reader_open(struct row_reader *reader, struct job *job,
                                     struct table *table, farout_error *error)
{
    *reader = (struct row_reader){.table = table,
                                  .shape = farout_table_shape(table),
                                  .count = (size_t)farout_table_input_rows(table),
                                  .copied = farout_table_is_store(table)};
    if (!reader->copied)
        return FAROUT_OK;

    /* Writing a byte past the end makes the file long enough even if the last row was dropped. */
    int64_t end = values_offset(reader, reader->count), start;
    farout_spill_start(&reader->copy, job, farout_budget_available(job->budget) / 4);
    FAROUT_TRY(farout_spill_reserve(&reader->copy, (size_t)end + 1, &start, error));
    FAROUT_TRY(farout_spill_write(&reader->copy, end, "", 1, error));
    return farout_table_visit_blocks(job, table, "ordering rows", copy_rows, reader, error);
}

void farout_row_reader_close(struct row_reader *reader)
{
    farout_spill_end(&reader->copy);
}

/* Converts float32 to float64 in place, from the end so that no unread value is overwritten. */
static void widen(char *values, size_t count)
{
    while (count-- > 0) {
        float narrow;
        memcpy(&narrow, values + count * sizeof narrow, sizeof narrow);
        double wide = narrow;
        memcpy(values + count * sizeof wide, &wide, sizeof wide);
    }
}

farout_status farout_row_reader_read(const struct row_reader *reader, size_t lane, size_t first,
                                     size_t count, farout_type type, void *values, int64_t *rows,
                                     farout_error *error)
{
    if (reader->copied) {
        FAROUT_TRY(
            farout_spill_read(&reader->copy, tag_offset(first), rows, count * sizeof *rows, error));
        FAROUT_TRY(farout_spill_read(&reader->copy, values_offset(reader, first), values,
                                     count * row_bytes(reader), error));
        for (size_t i = 0; i < count; i++)
            rows[i] = rows[i] ? rows[i] - 1 : NO_ROW;
    } else {
        FAROUT_TRY(
            farout_table_read(reader->table, lane, (int64_t)first, count, values, rows, error));
    }
    if (type != reader->shape.type)
        widen(values, count * reader->shape.columns);
    return FAROUT_OK;
}
