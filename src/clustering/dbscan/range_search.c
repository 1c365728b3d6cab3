/* A search within a radius is a search for the k nearest whose heaps start just beyond that radius,
 * and whose goal gives up on a query as soon as its k-th distance falls. In a crowd that happens
 * within the first cell. */
#include "clustering/dbscan/range_search.h"

#include "search/block_loader.h"

#include <string.h>

enum { PIECE_ROWS = 2048, QUERIES_PER_TASK = 256 };

/* The rows that a loop copies to the device, or into the batch. */
struct copying {
    const struct vicinity *vicinity;
    struct subset rows;
};

static struct subset slice(struct subset all, size_t first, size_t count)
{
    return (struct subset){all.members + first, min_size(count, all.count - first)};
}

static void copy_point(const struct points *points, size_t index, double *to)
{
    memcpy(to, points->values + index * points->columns, points->columns * sizeof *to);
}

static double just_beyond(const struct vicinity *vicinity)
{
    return nextafter(vicinity->radius, INFINITY);
}

static size_t piece_rows(const struct device *device)
{
    return min_size(PIECE_ROWS, device->piece_rows);
}

static farout_status load_piece(void *context, size_t index, size_t lane, farout_error *error)
{
    const struct copying *copying = context;
    struct device *device = copying->vicinity->device;
    struct subset rows = slice(copying->rows, index * piece_rows(device), piece_rows(device));
    struct piece piece = {.lane = lane, .first = index * piece_rows(device), .count = rows.count};
    FAROUT_TRY(device->ops->open_piece(device, &piece, error));
    for (size_t i = 0; i < rows.count; i++) {
        piece.rows[i] = rows.members[i];
        copy_point(&copying->vicinity->points, rows.members[i],
                   (double *)piece.values + i * device->columns);
    }
    return device->ops->close_piece(device, &piece, error);
}

static farout_status load_block(const struct vicinity *vicinity, struct subset rows,
                                farout_error *error)
{
    struct device *device = vicinity->device;
    FAROUT_TRY(farout_workers_run(device->job->workers, divide_up(rows.count, piece_rows(device)),
                                  load_piece, &(struct copying){vicinity, rows}, error));
    return device->ops->group(device, 0, rows.count, error);
}

/* Without members, the device has put the queries in place. */
static farout_status start_queries(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct copying *copying = context;
    const struct queries *batch = &copying->vicinity->batch;
    double bound = just_beyond(copying->vicinity);
    size_t end = min_size((task + 1) * QUERIES_PER_TASK, batch->count);
    for (size_t i = task * QUERIES_PER_TASK; i < end; i++) {
        if (copying->rows.members) {
            copy_point(&copying->vicinity->points, copying->rows.members[i],
                       query_values(batch, i));
            query_start(batch, i, copying->rows.members[i]);
        }
        query_restart(batch, i, bound);
    }
    return FAROUT_OK;
}

static farout_status fill_batch(struct vicinity *vicinity, struct subset queries, size_t first,
                                bool on_device, farout_error *error)
{
    struct device *device = vicinity->device;
    struct subset rows = slice(queries, first, vicinity->batch_capacity);
    vicinity->batch.count = rows.count;
    if (on_device) {
        FAROUT_TRY(device->ops->fetch(device, queries.count, first, &vicinity->batch, error));
        rows.members = NULL;
    }
    return farout_workers_run(device->job->workers, divide_up(rows.count, QUERIES_PER_TASK),
                              start_queries, &(struct copying){vicinity, rows}, error);
}

static void hand_over(const struct vicinity *vicinity, neighbors_fn *take, void *context)
{
    const struct queries *batch = &vicinity->batch;
    for (size_t i = 0; i < batch->count; i++) {
        size_t count = 0;
        for (size_t entry = 0; entry < batch->k; entry++)
            if (query_heap(batch, i)[entry] <= vicinity->radius)
                vicinity->found[count++] = (uint32_t)query_neighbors(batch, i)[entry];
        take(context, (uint32_t)query_at(batch, i)->row, vicinity->found, count);
    }
}

farout_status farout_vicinity_search(struct vicinity *vicinity, struct subset queries,
                                     struct subset reference, neighbors_fn *take, void *context,
                                     farout_error *error)
{
    struct device *device = vicinity->device;
    struct goal goal = {.k = vicinity->batch.k,
                        .score = SCORE_KTH,
                        .threshold = {just_beyond(vicinity), INT64_MAX},
                        .foreign = queries.members != reference.members};
    size_t block_rows = vicinity->block_rows;
    bool resident = reference.count <= block_rows;
    if (resident)
        FAROUT_TRY(load_block(vicinity, reference, error));
    for (size_t first = 0; first < queries.count; first += vicinity->batch.count) {
        FAROUT_TRY(fill_batch(vicinity, queries, first, resident && !goal.foreign, error));
        for (size_t start = 0; start < reference.count; start += block_rows) {
            if (!resident)
                FAROUT_TRY(load_block(vicinity, slice(reference, start, block_rows), error));
            FAROUT_TRY(device->ops->tighten(device, &vicinity->batch, &goal, ALL_ROWS, error));
        }
        hand_over(vicinity, take, context);
    }
    return FAROUT_OK;
}

farout_status farout_vicinity_open(struct vicinity *vicinity, struct job *job,
                                   struct dbscan_plan plan, size_t k, farout_error *error)
{
    *vicinity = (struct vicinity){.batch = {.columns = plan.columns, .k = k, .with_rows = true}};
    int64_t rows = (int64_t)plan.most_rows;
    struct table_shape shape = {rows, rows, plan.columns, FAROUT_FLOAT64};
    FAROUT_TRY(farout_device_open(job, &shape, &vicinity->batch, (double)plan.all_rows,
                                  &vicinity->device, error));
    struct device *device = vicinity->device;
    size_t each = query_bytes(&vicinity->batch);
    vicinity->batch_capacity = clamp_size(farout_budget_available(job->budget) / 4 / each, 1,
                                          min_size(device->batch_rows, plan.most_rows));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, vicinity->found, k, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, vicinity->batch.records,
                               vicinity->batch_capacity * each, error));
    size_t capacity = device->ops->capacity(device, 1, farout_budget_available(job->budget));
    vicinity->block_rows = clamp_size(capacity, FEW_ROWS, plan.most_rows);
    return device->ops->reserve(device, 1, vicinity->block_rows, error);
}

void farout_vicinity_close(struct vicinity *vicinity, struct search_stats *stats)
{
    farout_loader_retire(NULL, vicinity->device, stats);
    farout_release(vicinity->batch.records);
    farout_release(vicinity->found);
}
