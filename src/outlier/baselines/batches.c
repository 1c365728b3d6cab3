/* Reads rows into a ring buffer, and makes queries of them, on all the threads. */
#include "outlier/baselines/batches.h"

#include "metric/euclidean.h"

#include <string.h>

enum { TASK_ROWS = 1024 };

static size_t ring_rows(const struct batches *batches)
{
    return batches->batch_rows + batches->ahead;
}

static size_t row_bytes(const struct batches *batches)
{
    return batches->order->shape.columns * type_bytes(batches->order->shape.type);
}

/* Where positions [first, end) are kept, as far as the end of the ring. */
static struct piece ring_piece(const struct batches *batches, size_t first, size_t end)
{
    size_t place = first % ring_rows(batches);
    return (struct piece){.count = min_size(end - first, ring_rows(batches) - place),
                          .values = batches->values + place * row_bytes(batches),
                          .rows = batches->rows + place};
}

farout_status farout_batches_open(struct batches *batches, farout_error *error)
{
    struct budget *budget = batches->job->budget;
    FAROUT_TRY(
        FAROUT_ALLOCATE(budget, batches->values, ring_rows(batches) * row_bytes(batches), error));
    return FAROUT_ALLOCATE(budget, batches->rows, ring_rows(batches), error);
}

void farout_batches_close(struct batches *batches)
{
    farout_release(batches->values);
    farout_release(batches->rows);
}

/* The end of the positions that the ring holds once it has been topped up. */
static size_t read_end(const struct batches *batches)
{
    return min_size(batches->next + batches->ahead, (size_t)batches->order->shape.positions);
}

static farout_status read_rows(void *context, size_t task, size_t lane, farout_error *error)
{
    const struct batches *batches = context;
    size_t first = batches->read + task * TASK_ROWS;
    for (size_t end = min_size(first + TASK_ROWS, read_end(batches)); first < end;) {
        struct piece piece = ring_piece(batches, first, end);
        piece.lane = lane;
        FAROUT_TRY(farout_scan_order_read(batches->order, first, &piece, error));
        first += piece.count;
    }
    return FAROUT_OK;
}

struct query_task {
    const struct batches *batches;
    struct queries queries;
    size_t position; /* of the first query */
};

static farout_status make_queries(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct query_task *query_task = context;
    const struct queries *queries = &query_task->queries;
    farout_type type = query_task->batches->order->shape.type;
    for (size_t i = task * TASK_ROWS; i < min_size((task + 1) * TASK_ROWS, queries->count); i++) {
        struct piece row = ring_piece(query_task->batches, query_task->position + i, SIZE_MAX);
        values_to_doubles(row.values, type, queries->columns, query_values(queries, i));
        query_start(queries, i, *row.rows);
    }
    return FAROUT_OK;
}

/* The first position from `position` on whose row was dropped, or else the end of the batch. */
static size_t next_gap(const struct batches *batches, size_t position)
{
    if (batches->order->shape.rows == batches->order->shape.positions)
        return batches->next;
    while (position < batches->next && batches->rows[position % ring_rows(batches)] != NO_ROW)
        position++;
    return position;
}

farout_status farout_batches_next(struct batches *batches, struct candidates *list,
                                  farout_error *error)
{
    struct workers *workers = batches->job->workers;
    batches->first = batches->next;
    batches->next =
        min_size(batches->first + batches->batch_rows, (size_t)batches->order->shape.positions);
    FAROUT_TRY(farout_workers_run(workers, divide_up(read_end(batches) - batches->read, TASK_ROWS),
                                  read_rows, batches, error));
    batches->read = read_end(batches);
    for (size_t position = batches->first, end; position < batches->next; position = end + 1) {
        end = next_gap(batches, position);
        struct query_task query_task = {batches, farout_candidates_extend(list, end - position),
                                        position};
        FAROUT_TRY(farout_workers_run(workers, divide_up(query_task.queries.count, TASK_ROWS),
                                      make_queries, &query_task, error));
    }
    return FAROUT_OK;
}

farout_status farout_batches_copy(void *context, size_t first, const struct piece *piece,
                                  farout_error *error)
{
    (void)error;
    const struct batches *batches = context;
    for (size_t done = 0; done < piece->count;) {
        struct piece held = ring_piece(batches, first + done, first + piece->count);
        memcpy((char *)piece->values + done * row_bytes(batches), held.values,
               held.count * row_bytes(batches));
        memcpy(piece->rows + done, held.rows, held.count * sizeof *held.rows);
        done += held.count;
    }
    return FAROUT_OK;
}
