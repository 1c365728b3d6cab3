/* Queries go in batches, and each batch meets every block of the reference once. A reference that
 * the device holds whole is read once; a larger one is read once for each batch. */
#include "search/nearest.h"

#include "metric/euclidean.h"
#include "search/block_loader.h"

#include <stdatomic.h>
#include <string.h>

enum { QUERIES_PER_TASK = 256, RESIDENT_GROWTH = 2, STREAMED_GROWTH = 16 };
#define LANE_BYTES (32 * KIB)

struct sweep {
    const struct nearest *nearest;
    struct table_shape shape; /* of the queries' table */
    struct goal goal;
    struct device *device;
    struct block_loader *feed; /* NULL if the device is the caller's, and loaded */
    struct search_cursor at;   /* its range is of suspects if they can be fetched */

    struct queries batch;
    size_t capacity;
    atomic_bool unwanted; /* whether the batch may hold records to drop */

    /* Where each lane reads the queries' table */
    size_t lane_rows, lane_bytes;
    char *lanes;
};

static bool is_resident(const struct sweep *sweep)
{
    return !sweep->feed || farout_loader_blocks(sweep->feed) == 1;
}

/* The device gives its own rows in the order of their cells, so a batch wants few cells, and each
 * of them many times. */
static bool can_fetch(const struct sweep *sweep)
{
    return is_resident(sweep) && !sweep->goal.foreign;
}

static farout_status read_queries(void *context, size_t piece, size_t lane, farout_error *error)
{
    struct sweep *sweep = context;
    const struct queries *batch = &sweep->batch;
    size_t first = piece * sweep->lane_rows;
    size_t count = min_size(sweep->lane_rows, batch->count - first);
    int64_t *rows = (int64_t *)(sweep->lanes + lane * sweep->lane_bytes);
    void *values = rows + sweep->lane_rows;
    FAROUT_TRY(farout_table_read(sweep->nearest->tables.queries, lane,
                                 (int64_t)(sweep->at.first + first), count, values, rows, error));
    for (size_t i = 0; i < count; i++) {
        double *to = query_values(batch, first + i);
        for (size_t j = 0; j < batch->columns; j++)
            to[j] = value_at(values, sweep->shape.type, i * batch->columns + j);
        query_start(batch, first + i, rows[i]);
        if (rows[i] == NO_ROW)
            sweep->unwanted = true;
    }
    return FAROUT_OK;
}

static bool is_wanted(const struct sweep *sweep, const struct query *query)
{
    return query->row != NO_ROW && goal_admits(&sweep->goal, query->score, query->row);
}

static void drop_unwanted(struct sweep *sweep)
{
    if (!sweep->unwanted)
        return;
    struct queries *batch = &sweep->batch;
    size_t kept = 0;
    for (size_t i = 0; i < batch->count; i++) {
        if (!is_wanted(sweep, query_at(batch, i)))
            continue;
        if (kept < i)
            memcpy(query_at(batch, kept), query_at(batch, i), query_bytes(batch));
        kept++;
    }
    batch->count = kept;
    sweep->unwanted = sweep->nearest->threshold != NULL;
}

static farout_status fill_batch(struct sweep *sweep, farout_error *error)
{
    struct device *device = sweep->device;
    if (can_fetch(sweep))
        return device->ops->fetch(device, device->suspects, sweep->at.first, &sweep->batch, error);
    FAROUT_TRY(farout_workers_run(sweep->nearest->job->workers,
                                  divide_up(sweep->batch.count, sweep->lane_rows), read_queries,
                                  sweep, error));
    drop_unwanted(sweep);
    return FAROUT_OK;
}

static farout_status mind(struct sweep *sweep, course_fn *step, farout_error *error)
{
    struct course course = {sweep->device,   sweep->feed, &sweep->goal, &sweep->batch,
                            sweep->capacity, &sweep->at,  NULL};
    return step(sweep->nearest->context, &course, error);
}

static farout_status meet_block(struct sweep *sweep, farout_error *error)
{
    struct device *device = sweep->device;
    const struct minder *minder = sweep->nearest->minder;
    FAROUT_TRY(minder ? mind(sweep, minder->meet, error)
                      : device->ops->tighten(device, &sweep->batch, &sweep->goal, ALL_ROWS, error));
    sweep->at.met = 0;
    drop_unwanted(sweep);
    return FAROUT_OK;
}

/* The block that ends one lap starts the next. Nothing is read ahead between laps, when the
 * queries need the table's lanes. */
static farout_status meet_every_block(struct sweep *sweep, farout_error *error)
{
    if (is_resident(sweep))
        return meet_block(sweep, error);
    struct search_cursor *at = &sweep->at;
    size_t blocks = farout_loader_blocks(sweep->feed), block = at->start;
    for (; at->step < blocks; at->step++) {
        block = (at->start + at->step) % blocks;
        struct span next = farout_loader_block(sweep->feed, (block + 1) % blocks);
        FAROUT_TRY(farout_loader_load(sweep->feed, farout_loader_block(sweep->feed, block),
                                      at->step + 1 < blocks ? &next : NULL, error));
        FAROUT_TRY(meet_block(sweep, error));
        if (sweep->batch.count == 0 && sweep->goal.foreign)
            break;
    }
    at->start = block;
    at->step = 0;
    return FAROUT_OK;
}

static farout_status sort_heaps(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct queries *batch = context;
    size_t end = min_size((task + 1) * QUERIES_PER_TASK, batch->count);
    for (size_t i = task * QUERIES_PER_TASK; i < end; i++)
        query_sort(batch, i);
    return FAROUT_OK;
}

/* Takes the next of the fewest equal batches, of at most `size`, that reach to `total`. */
static farout_status start_batch(struct sweep *sweep, size_t size, size_t total,
                                 farout_error *error)
{
    size_t left = total - sweep->at.first;
    sweep->batch.count = divide_up(left, divide_up(left, size));
    sweep->at.end = sweep->at.first + sweep->batch.count;
    if (sweep->nearest->threshold)
        sweep->goal.threshold = *sweep->nearest->threshold;
    return fill_batch(sweep, error);
}

static farout_status finish_batch(struct sweep *sweep, farout_error *error)
{
    const struct nearest *nearest = sweep->nearest;
    if (sweep->batch.count == 0)
        return FAROUT_OK;
    FAROUT_TRY(meet_every_block(sweep, error));
    FAROUT_TRY(farout_workers_run(nearest->job->workers,
                                  divide_up(sweep->batch.count, QUERIES_PER_TASK), sort_heaps,
                                  &sweep->batch, error));
    nearest->stats->candidates += (int64_t)sweep->batch.count;
    return nearest->finished(nearest->context, &sweep->batch, error);
}

static size_t first_batch(const struct sweep *sweep)
{
    size_t asked = sweep->nearest->first_batch, resumed = sweep->at.end - sweep->at.first;
    return asked ? min_size(max_size(asked, resumed), sweep->capacity) : sweep->capacity;
}

static size_t batch_after(const struct sweep *sweep, size_t size)
{
    return min_size(size * (is_resident(sweep) ? RESIDENT_GROWTH : STREAMED_GROWTH),
                    sweep->capacity);
}

/* While blocks are streamed the feed reports the progress, in positions read. */
static int64_t positions_to_read(const struct sweep *sweep)
{
    size_t laps = 0, blocks = farout_loader_blocks(sweep->feed);
    for (size_t done = sweep->at.first, size = first_batch(sweep);
         done < (size_t)sweep->shape.positions; done += size, size = batch_after(sweep, size))
        laps++;
    return (int64_t)((laps * (blocks - 1) + 1) * farout_loader_block(sweep->feed, 0).count);
}

static farout_status load_whole(struct job *job, struct block_loader *feed, farout_error *error)
{
    struct span whole = farout_loader_block(feed, 0);
    farout_monitor_phase(job->monitor, "reading", "rows", (int64_t)whole.count);
    return farout_loader_load(feed, whole, NULL, error);
}

static farout_status finish_all(struct sweep *sweep, farout_error *error)
{
    struct monitor *monitor = sweep->nearest->job->monitor;
    if (sweep->feed && is_resident(sweep))
        FAROUT_TRY(load_whole(sweep->nearest->job, sweep->feed, error));
    size_t total = can_fetch(sweep) ? sweep->device->suspects : (size_t)sweep->shape.positions;
    farout_monitor_phase(monitor, "finding neighbours", "rows",
                         is_resident(sweep) ? (int64_t)total : positions_to_read(sweep));
    struct search_cursor *at = &sweep->at;
    if (is_resident(sweep) && at->first > 0)
        farout_monitor_advance(monitor, (int64_t)at->first);
    at->stage = STAGE_SCORING;
    for (size_t size = first_batch(sweep); at->first < total; size = batch_after(sweep, size)) {
        if (at->end == at->first) /* else a checkpoint has restored the batch */
            FAROUT_TRY(start_batch(sweep, size, total, error));
        FAROUT_TRY(finish_batch(sweep, error));
        if (is_resident(sweep))
            farout_monitor_advance(monitor, (int64_t)(at->end - at->first));
        at->first = at->end;
    }
    sweep->batch.count = 0;
    return FAROUT_OK;
}

static farout_status finish_minded(struct sweep *sweep, farout_error *error)
{
    const struct minder *minder = sweep->nearest->minder;
    FAROUT_TRY(mind(sweep, minder->resume, error));
    if (sweep->at.stage != STAGE_DONE)
        FAROUT_TRY(finish_all(sweep, error));
    return mind(sweep, minder->finish, error);
}

/* If the reference fits beside a modest batch, the batch is what suits the device. Otherwise each
 * batch costs a pass, and gets half of the memory. */
static size_t choose_capacity(const struct sweep *sweep)
{
    const struct device *device = sweep->device;
    size_t available = farout_budget_available(device->job->budget);
    size_t positions = (size_t)farout_table_shape(sweep->nearest->tables.reference).positions;
    size_t each = query_bytes(&sweep->batch), all = (size_t)sweep->shape.positions;
    for (size_t share = 2; share <= 32; share *= 4) {
        size_t count = clamp_size(available / share / each, 1, min_size(device->batch_rows, all));
        size_t taken = min_size(count * each + BUDGET_OVERHEAD, available);
        if (sweep->nearest->holder ||
            device->ops->capacity(device, 1, available - taken) >= positions)
            return count;
    }
    return clamp_size(available / 2 / each, 1, all);
}

static farout_status set_up(struct sweep *sweep, farout_error *error)
{
    const struct nearest *nearest = sweep->nearest;
    struct job *job = nearest->job;
    struct table_shape reference = farout_table_shape(nearest->tables.reference);
    struct queries layout = sweep->batch;
    if (!nearest->holder)
        FAROUT_TRY(farout_device_open(job, &reference, &layout, (double)sweep->shape.rows,
                                      &sweep->device, error));

    size_t row_bytes = sizeof(int64_t) + sweep->shape.columns * type_bytes(sweep->shape.type);
    sweep->lane_rows = divide_up(LANE_BYTES, row_bytes);
    sweep->lane_bytes = round_up(sweep->lane_rows * row_bytes, sizeof(int64_t));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, sweep->lanes, job->threads * sweep->lane_bytes, error));
    sweep->capacity = choose_capacity(sweep);
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, sweep->batch.records,
                               sweep->capacity * query_bytes(&sweep->batch), error));
    if (nearest->holder)
        return FAROUT_OK;
    return farout_loader_new(nearest->tables.reference, sweep->device, &sweep->feed, error);
}

farout_status farout_nearest(const struct nearest *nearest, farout_error *error)
{
    struct table_shape shape = farout_table_shape(nearest->tables.queries);
    struct sweep sweep = {
        .nearest = nearest,
        .shape = shape,
        .device = nearest->holder,
        .goal = {.k = nearest->k,
                 .score = nearest->score,
                 .threshold = threshold_above(-INFINITY),
                 .foreign = tables_differ(nearest->tables)},
        .batch = {.columns = shape.columns, .k = nearest->k, .with_rows = nearest->with_rows},
        .unwanted = nearest->threshold != NULL};
    farout_status status = set_up(&sweep, error);
    if (status == FAROUT_OK)
        status = nearest->minder ? finish_minded(&sweep, error) : finish_all(&sweep, error);
    if (!nearest->holder)
        farout_loader_retire(sweep.feed, sweep.device, nearest->stats);
    farout_release(sweep.batch.records);
    farout_release(sweep.lanes);
    return status;
}

farout_status farout_nearest_hold(struct job *job, struct table *reference, size_t k,
                                  struct device **holder, farout_error *error)
{
    struct table_shape shape = farout_table_shape(reference);
    struct queries layout = {.columns = shape.columns, .k = k, .with_rows = true};
    struct device *device;
    *holder = NULL;
    FAROUT_TRY(farout_device_open(job, &shape, &layout, 1, &device, error));
    size_t room = farout_budget_available(job->budget) / 2;
    if (device->ops->capacity(device, 1, room) < (size_t)shape.positions) {
        device->ops->close(device);
        return FAROUT_OK;
    }
    struct block_loader *feed;
    farout_status status = farout_loader_new(reference, device, &feed, error);
    bool whole = status == FAROUT_OK && farout_loader_blocks(feed) == 1;
    if (whole)
        status = load_whole(job, feed, error);
    farout_loader_free(feed);
    if (whole && status == FAROUT_OK)
        *holder = device;
    else
        device->ops->close(device);
    return status;
}
