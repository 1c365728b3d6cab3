/* A sequential pass over a table, and the bitmap of kept rows that such a pass fills. */
#include "table/kept_rows.h"

#include "metric/euclidean.h"
#include "table/state.h"

#define BLOCK_BYTES (32 * KIB)

enum { DROPPED_SHARE = 128 }; /* of the budget; a larger bitmap goes to a temporary file */

farout_status farout_table_visit_blocks(struct job *job, struct table *table, const char *phase,
                                        table_block_fn *visit, void *context, farout_error *error)
{
    struct table_shape shape = farout_table_shape(table);
    size_t row_bytes = sizeof(int64_t) + shape.columns * type_bytes(shape.type);
    size_t block_rows = divide_up(BLOCK_BYTES, row_bytes), positions = (size_t)shape.positions;
    int64_t *rows = farout_allocate(job->budget, block_rows, row_bytes, error);
    if (!rows)
        return FAROUT_ERROR_MEMORY;
    char *values = (char *)(rows + block_rows);

    farout_status status = FAROUT_OK;
    farout_monitor_phase(job->monitor, phase, "rows", shape.positions);
    for (size_t first = 0; first < positions && status == FAROUT_OK; first += block_rows) {
        size_t count = min_size(positions - first, block_rows);
        status = farout_table_read(table, 0, (int64_t)first, count, values, rows, error);
        if (status == FAROUT_OK)
            status = visit(context, rows, values, count, error);
        if (status != FAROUT_OK)
            break;
        farout_monitor_advance(job->monitor, (int64_t)count);
        status = farout_monitor_check(job->monitor, error);
    }
    farout_release(rows);
    return status;
}

static void mark_row(const struct mapped_array *bitmap, int64_t row)
{
    ((uint8_t *)bitmap->items)[row / 8] |= (uint8_t)(1 << row % 8);
}

static farout_status mark_rows(void *context, const int64_t *rows, const char *values, size_t count,
                               farout_error *error)
{
    (void)values, (void)error;
    const struct mapped_array *kept = context;
    for (size_t i = 0; i < count; i++)
        if (rows[i] != NO_ROW)
            mark_row(kept, rows[i]);
    farout_mapped_array_evict(kept);
    return FAROUT_OK;
}

farout_status farout_kept_rows_find(struct job *job, struct table *table, struct mapped_array *kept,
                                    farout_error *error)
{
    int64_t input_rows = farout_table_input_rows(table);
    *kept = (struct mapped_array){0};
    if (farout_table_shape(table).rows == input_rows)
        return FAROUT_OK;
    FAROUT_TRY(farout_mapped_array_open(kept, job, divide_up((size_t)input_rows, 8), 1,
                                        farout_budget_available(job->budget) / 4, error));
    return farout_table_visit_blocks(job, table, "reading", mark_rows, kept, error);
}

farout_status farout_table_drop_rows(struct table *table, const int64_t *rows, size_t count,
                                     farout_error *error)
{
    const struct job *job = table->job;
    if (!table->dropped.items)
        FAROUT_TRY(farout_mapped_array_open(
            &table->dropped, job, divide_up((size_t)farout_table_input_rows(table), 8), 1,
            farout_budget_limit(job->budget) / DROPPED_SHARE, error));
    for (size_t i = 0; i < count; i++)
        mark_row(&table->dropped, rows[i]);
    farout_mapped_array_evict(&table->dropped);
    table->shape.rows -= (int64_t)count;
    return FAROUT_OK;
}
