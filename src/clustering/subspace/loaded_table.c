/* Reads a table into memory. */
#include "clustering/subspace/loaded_table.h"

#include "metric/order.h"

#define PIECE_BYTES (2 * MIB) /* a huge page, so that threads do not fault on the same one */

struct table_load {
    struct loaded_table *data;
    struct job *job;
    struct table *table;
    size_t positions, piece_rows;
};

static farout_status read_piece(void *context, size_t item, size_t worker, farout_error *error)
{
    const struct table_load *load = context;
    const struct loaded_table *data = load->data;
    size_t first = item * load->piece_rows;
    size_t count = min_size(load->piece_rows, load->positions - first);
    char *values = data->values + first * data->columns * type_bytes(data->type);
    FAROUT_TRY(farout_table_read(load->table, worker, (int64_t)first, count, values,
                                 data->numbers + first, error));
    farout_monitor_advance(load->job->monitor, (int64_t)count);
    return FAROUT_OK;
}

/* A store may hold its rows in any order. */
static farout_status sort_rows(struct loaded_table *data, struct budget *budget,
                               farout_error *error)
{
    struct scored_row *entries;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, entries, data->rows, error));
    for (size_t row = 0; row < data->rows; row++)
        entries[row] = (struct scored_row){-(double)data->numbers[row], data->positions[row]};
    farout_order_sort(entries, data->rows);
    for (size_t row = 0; row < data->rows; row++) {
        data->numbers[row] = (int64_t)-entries[row].score;
        data->positions[row] = (uint32_t)entries[row].row;
    }
    farout_release(entries);
    return FAROUT_OK;
}

farout_status farout_loaded_table_read(struct loaded_table *data, struct job *job,
                                       struct table *table, farout_error *error)
{
    struct table_shape shape = farout_table_shape(table);
    *data = (struct loaded_table){.columns = shape.columns, .type = shape.type};
    if (shape.positions > INT32_MAX)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s has more than the %d rows that subspace clustering can take",
                           farout_table_name(table), INT32_MAX);
    size_t positions = (size_t)shape.positions, row_bytes = shape.columns * type_bytes(shape.type);
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, data->values, positions * row_bytes, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, data->positions, positions, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, data->numbers, positions, error));

    struct table_load load = {data, job, table, positions, divide_up(PIECE_BYTES, row_bytes)};
    farout_monitor_phase(job->monitor, "loading", "rows", shape.positions);
    FAROUT_TRY(farout_workers_run(job->workers, divide_up(positions, load.piece_rows), read_piece,
                                  &load, error));
    for (size_t position = 0; position < positions; position++) {
        data->positions[data->rows] = (uint32_t)position;
        data->numbers[data->rows] = data->numbers[position];
        data->rows += data->numbers[position] != NO_ROW;
    }
    return farout_table_is_store(table) ? sort_rows(data, job->budget, error) : FAROUT_OK;
}

void farout_loaded_table_free(struct loaded_table *data)
{
    farout_release(data->values);
    farout_release(data->positions);
    farout_release(data->numbers);
}
