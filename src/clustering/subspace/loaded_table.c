/* Reads a table into memory. */
#include "clustering/subspace/loaded_table.h"

#include "search/order.h"

#define PIECE_BYTES (2 * MIB) /* a huge page, so that threads do not wait for each other's */

struct loading {
    struct grid *grid;
    struct job *job;
    struct table *table;
    size_t positions, piece_rows;
};

static farout_status read_piece(void *context, size_t item, size_t worker, farout_error *error)
{
    const struct loading *loading = context;
    const struct grid *grid = loading->grid;
    size_t first = item * loading->piece_rows;
    size_t count = min_size(loading->piece_rows, loading->positions - first);
    char *values = grid->values + first * grid->columns * type_bytes(grid->type);
    FAROUT_TRY(farout_table_read(loading->table, worker, (int64_t)first, count, values,
                                 grid->numbers + first, error));
    farout_monitor_advance(loading->job->monitor, (int64_t)count);
    return FAROUT_OK;
}

/* A store may hold its rows in any order. */
static farout_status sort_rows(struct grid *grid, struct budget *budget, farout_error *error)
{
    struct scored_row *entries;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, entries, grid->rows, error));
    for (size_t row = 0; row < grid->rows; row++)
        entries[row] = (struct scored_row){-(double)grid->numbers[row], grid->positions[row]};
    farout_order_sort(entries, grid->rows);
    for (size_t row = 0; row < grid->rows; row++) {
        grid->numbers[row] = (int64_t)-entries[row].score;
        grid->positions[row] = (uint32_t)entries[row].row;
    }
    farout_release(entries);
    return FAROUT_OK;
}

farout_status farout_grid_load(struct grid *grid, struct job *job, struct table *table,
                               farout_error *error)
{
    struct table_shape shape = farout_table_shape(table);
    *grid = (struct grid){.columns = shape.columns, .type = shape.type};
    if (shape.positions > INT32_MAX)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s has more than the %d rows that %s",
                           farout_table_name(table), INT32_MAX, "subspace clustering can take");
    size_t positions = (size_t)shape.positions, row_bytes = shape.columns * type_bytes(shape.type);
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, grid->values, positions * row_bytes, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, grid->positions, positions, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, grid->numbers, positions, error));

    struct loading loading = {grid, job, table, positions, divide_up(PIECE_BYTES, row_bytes)};
    farout_monitor_phase(job->monitor, "loading", "rows", shape.positions);
    FAROUT_TRY(farout_workers_run(job->workers, divide_up(positions, loading.piece_rows),
                                  read_piece, &loading, error));
    for (size_t position = 0; position < positions; position++) {
        grid->positions[grid->rows] = (uint32_t)position;
        grid->numbers[grid->rows] = grid->numbers[position];
        grid->rows += grid->numbers[position] != NO_ROW;
    }
    return farout_table_is_store(table) ? sort_rows(grid, job->budget, error) : FAROUT_OK;
}

void farout_grid_free(struct grid *grid)
{
    farout_release(grid->values);
    farout_release(grid->positions);
    farout_release(grid->numbers);
}
