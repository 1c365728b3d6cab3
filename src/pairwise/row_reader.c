/* Reads a table by row number, through a temporary copy if its positions are not row numbers. */
#include "pairwise/row_reader.h"

#include "metric/euclidean.h"
#include "table/kept_rows.h"

#include <string.h>

enum {
    LISTED_ROWS = 2048,
    LIST_SHARE = 128 /* of the budget; the rest of the list goes to a temporary file */
};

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
    return tag_offset((size_t)farout_table_input_rows(reader->table)) +
           (int64_t)(row * row_bytes(reader));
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
    farout_spill_end(&reader->numbers);
}

/* ---- Packing ---- */

static farout_status list_copied_rows(struct row_reader *reader, struct job *job,
                                      farout_error *error)
{
    spill_start_share(&reader->numbers, job, LIST_SHARE);
    for (size_t first = 0; first < reader->count; first += LISTED_ROWS) {
        int64_t tags[LISTED_ROWS];
        size_t count = min_size(reader->count - first, LISTED_ROWS), found = 0;
        FAROUT_TRY(farout_monitor_check(job->monitor, error));
        FAROUT_TRY(
            farout_spill_read(&reader->copy, tag_offset(first), tags, count * sizeof *tags, error));
        for (size_t i = 0; i < count; i++)
            if (tags[i])
                tags[found++] = tags[i] - 1;
        FAROUT_TRY(farout_spill_append(&reader->numbers, tags, found * sizeof *tags, error));
    }
    return FAROUT_OK;
}

farout_status farout_row_reader_pack(struct row_reader *reader, struct job *job,
                                     farout_error *error)
{
    if (!drops_most_rows(reader))
        return FAROUT_OK;
    FAROUT_TRY(farout_table_pack(reader->table, error));
    reader->shape = farout_table_shape(reader->table);
    if (reader->copied)
        FAROUT_TRY(list_copied_rows(reader, job, error));
    size_t count = (size_t)(reader->copied ? reader->shape.rows : reader->shape.positions);
    reader->packed = count < reader->count;
    reader->count = count;
    return FAROUT_OK;
}

farout_status farout_row_reader_numbers(const struct row_reader *reader, size_t first, size_t count,
                                        int64_t *numbers, farout_error *error)
{
    if (!reader->packed) {
        for (size_t i = 0; i < count; i++)
            numbers[i] = (int64_t)(first + i);
        return FAROUT_OK;
    }
    if (reader->copied)
        return farout_spill_read(&reader->numbers, (int64_t)(first * sizeof *numbers), numbers,
                                 count * sizeof *numbers, error);
    return farout_table_unpacked_positions(reader->table, (int64_t)first, count, numbers, error);
}

/* ---- Reading ---- */

static farout_status read_copy(const struct row_reader *reader, size_t first, size_t count,
                               void *values, int64_t *rows, farout_error *error)
{
    FAROUT_TRY(
        farout_spill_read(&reader->copy, tag_offset(first), rows, count * sizeof *rows, error));
    for (size_t i = 0; i < count; i++)
        rows[i] = rows[i] ? rows[i] - 1 : NO_ROW;
    return farout_spill_read(&reader->copy, values_offset(reader, first), values,
                             count * row_bytes(reader), error);
}

/* Takes one read for each run of consecutive row numbers. */
static farout_status read_packed_copy(const struct row_reader *reader, size_t first, size_t count,
                                      char *values, int64_t *rows, farout_error *error)
{
    size_t bytes = row_bytes(reader);
    FAROUT_TRY(farout_row_reader_numbers(reader, first, count, rows, error));
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && rows[end] == rows[end - 1] + 1)
            end++;
        FAROUT_TRY(farout_spill_read(&reader->copy, values_offset(reader, (size_t)rows[start]),
                                     values + start * bytes, (end - start) * bytes, error));
    }
    return FAROUT_OK;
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
    if (!reader->copied)
        FAROUT_TRY(
            farout_table_read(reader->table, lane, (int64_t)first, count, values, rows, error));
    else if (reader->packed)
        FAROUT_TRY(read_packed_copy(reader, first, count, values, rows, error));
    else
        FAROUT_TRY(read_copy(reader, first, count, values, rows, error));
    for (size_t i = 0; reader->packed && i < count; i++)
        rows[i] = rows[i] == NO_ROW ? NO_ROW : (int64_t)(first + i);
    if (type != reader->shape.type)
        widen(values, count * reader->shape.columns);
    return FAROUT_OK;
}
