/* Reads a table by row number, through a copy if its positions are not those. */
#include "pairwise/row_reader.h"

#include "metric/euclidean.h"

#include <string.h>

#define BLOCK_BYTES (32 * KIB)

static size_t row_bytes(const struct ordered *ordered)
{
    return ordered->shape.columns * type_bytes(ordered->shape.type);
}

static int64_t mark_offset(size_t row)
{
    return (int64_t)(row * sizeof(int64_t));
}

static int64_t values_offset(const struct ordered *ordered, size_t row)
{
    return mark_offset(ordered->count) + (int64_t)(row * row_bytes(ordered));
}

/* `rows` has room for `block_rows` numbers, and after them for the values. */
static farout_status copy_rows(struct ordered *ordered, int64_t *rows, size_t block_rows,
                               farout_error *error)
{
    struct spill_buffer *copy = &ordered->copy;
    struct monitor *monitor = copy->job->monitor;
    size_t positions = (size_t)ordered->shape.positions, bytes = row_bytes(ordered);
    char *values = (char *)(rows + block_rows);
    farout_monitor_phase(monitor, "ordering rows", "rows", (int64_t)positions);
    for (size_t first = 0; first < positions; first += block_rows) {
        size_t count = min_size(positions - first, block_rows);
        FAROUT_TRY(
            farout_table_read(ordered->table, 0, (int64_t)first, count, values, rows, error));
        for (size_t i = 0; i < count; i++) {
            if (rows[i] == NO_ROW)
                continue;
            size_t row = (size_t)rows[i];
            int64_t mark = rows[i] + 1;
            FAROUT_TRY(farout_spill_write(copy, mark_offset(row), &mark, sizeof mark, error));
            FAROUT_TRY(farout_spill_write(copy, values_offset(ordered, row), values + i * bytes,
                                          bytes, error));
        }
        farout_monitor_advance(monitor, (int64_t)count);
        FAROUT_TRY(farout_monitor_check(monitor, error));
    }
    return FAROUT_OK;
}

farout_status farout_ordered_open(struct ordered *ordered, struct job *job, struct table *table,
                                  farout_error *error)
{
    *ordered = (struct ordered){.table = table,
                                .shape = farout_table_shape(table),
                                .count = (size_t)farout_table_input_rows(table),
                                .copied = farout_table_is_store(table)};
    if (!ordered->copied)
        return FAROUT_OK;

    /* A byte past the end, so that a file is long enough even if the last row is lacking. */
    int64_t end = values_offset(ordered, ordered->count), start;
    farout_spill_start(&ordered->copy, job, farout_budget_available(job->budget) / 4);
    FAROUT_TRY(farout_spill_reserve(&ordered->copy, (size_t)end + 1, &start, error));
    FAROUT_TRY(farout_spill_write(&ordered->copy, end, "", 1, error));

    size_t each = sizeof(int64_t) + row_bytes(ordered), block_rows = divide_up(BLOCK_BYTES, each);
    int64_t *block = farout_allocate(job->budget, block_rows, each, error);
    farout_status status =
        block ? copy_rows(ordered, block, block_rows, error) : FAROUT_ERROR_MEMORY;
    farout_release(block);
    return status;
}

void farout_ordered_close(struct ordered *ordered)
{
    if (ordered->copied)
        farout_spill_end(&ordered->copy);
}

/* From the end, so that no value is overwritten before it is read. */
static void widen(char *values, size_t count)
{
    while (count-- > 0) {
        float narrow;
        memcpy(&narrow, values + count * sizeof narrow, sizeof narrow);
        double wide = narrow;
        memcpy(values + count * sizeof wide, &wide, sizeof wide);
    }
}

farout_status farout_ordered_read(const struct ordered *ordered, size_t lane, size_t first,
                                  size_t count, farout_type type, void *values, int64_t *rows,
                                  farout_error *error)
{
    if (ordered->copied) {
        FAROUT_TRY(farout_spill_read(&ordered->copy, mark_offset(first), rows, count * sizeof *rows,
                                     error));
        FAROUT_TRY(farout_spill_read(&ordered->copy, values_offset(ordered, first), values,
                                     count * row_bytes(ordered), error));
        for (size_t i = 0; i < count; i++)
            rows[i] = rows[i] ? rows[i] - 1 : NO_ROW;
    } else {
        FAROUT_TRY(
            farout_table_read(ordered->table, lane, (int64_t)first, count, values, rows, error));
    }
    if (type != ordered->shape.type)
        widen(values, count * ordered->shape.columns);
    return FAROUT_OK;
}
