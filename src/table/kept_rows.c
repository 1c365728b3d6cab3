/* Reads a table for its row numbers alone. */
#include "table/kept_rows.h"

#include "metric/euclidean.h"

#define BLOCK_BYTES (32 * KIB)

/* `rows` has room for `block_rows` numbers, and after them for the values. */
static farout_status mark_rows(struct monitor *monitor, struct table *table,
                               const struct mapped_array *kept, int64_t *rows, size_t block_rows,
                               farout_error *error)
{
    size_t positions = (size_t)farout_table_shape(table).positions;
    uint8_t *bits = kept->items;
    farout_monitor_phase(monitor, "reading", "rows", (int64_t)positions);
    for (size_t first = 0; first < positions; first += block_rows) {
        size_t count = min_size(positions - first, block_rows);
        FAROUT_TRY(
            farout_table_read(table, 0, (int64_t)first, count, rows + block_rows, rows, error));
        for (size_t i = 0; i < count; i++)
            if (rows[i] != NO_ROW)
                bits[rows[i] / 8] |= (uint8_t)(1 << rows[i] % 8);
        farout_mapped_array_evict(kept);
        farout_monitor_advance(monitor, (int64_t)count);
        FAROUT_TRY(farout_monitor_check(monitor, error));
    }
    return FAROUT_OK;
}

farout_status farout_presence_find(struct job *job, struct table *table, struct mapped_array *kept,
                                   farout_error *error)
{
    struct table_shape shape = farout_table_shape(table);
    int64_t numbers = farout_table_input_rows(table);
    *kept = (struct mapped_array){0};
    if (shape.rows == numbers)
        return FAROUT_OK;
    FAROUT_TRY(farout_mapped_array_open(kept, job, divide_up((size_t)numbers, 8), 1,
                                        farout_budget_available(job->budget) / 4, error));
    size_t each = sizeof(int64_t) + shape.columns * type_bytes(shape.type);
    size_t block_rows = divide_up(BLOCK_BYTES, each);
    int64_t *block = farout_allocate(job->budget, block_rows, each, error);
    farout_status status = block ? mark_rows(job->monitor, table, kept, block, block_rows, error)
                                 : FAROUT_ERROR_MEMORY;
    farout_release(block);
    return status;
}
