/* Makes windows straight into the device's slot, where they last only until the next block. */
#include "outlier/discords/window_scan.h"

#include "search/block_loader.h"

#include <string.h>

/* However much memory there is, a block or a batch holds at most one window in LEAST_PARTS, and at
 * most MOST_BYTES, because windows of W rows take W times the room of their series. */
enum { LEAST_PARTS = 8 };
#define MOST_BYTES (256 * MIB)

enum {
    LEAST_PIECE_ROWS = 64,
    QUERIES_PER_EVICTION = 16,
    USUAL_QUERIES = 8192 /* a whole search costs about this many, for choosing the device */
};

static size_t most_windows(const struct series *series)
{
    size_t fitting = MOST_BYTES / (series->shape.columns * sizeof(double));
    return clamp_size(fitting, 1, divide_up((size_t)series->shape.positions, LEAST_PARTS));
}

static farout_status reserve_batch(struct window_scan *scan, farout_error *error)
{
    struct budget *budget = scan->job->budget;
    const struct profile *profile = scan->anchors->profile;
    size_t k = profile->goal.k;
    scan->batch =
        (struct queries){.columns = profile->series->shape.columns, .k = k, .with_rows = true};
    size_t each = query_bytes(&scan->batch) + (k + 1) * sizeof(int64_t);
    scan->capacity =
        clamp_size(farout_budget_available(budget) / 3 / each, 1, most_windows(profile->series));
    FAROUT_TRY(farout_anchors_open(scan->anchors, scan->capacity, error));
    return FAROUT_ALLOCATE(budget, scan->batch.records, scan->capacity * query_bytes(&scan->batch),
                           error);
}

farout_status farout_window_scan_open(struct window_scan *scan, farout_error *error)
{
    const struct series *reference = scan->anchors->reference;
    FAROUT_TRY(reserve_batch(scan, error));
    FAROUT_TRY(farout_device_open(scan->job, &reference->shape, &scan->batch, USUAL_QUERIES,
                                  &scan->device, error));
    struct device *device = scan->device;
    size_t fitting = device_block_rows(device, 1, farout_budget_available(scan->job->budget));
    size_t positions = (size_t)reference->shape.positions;
    scan->blocks = divide_up(positions, clamp_size(fitting, 1, most_windows(reference)));
    scan->stats->blocks = (int64_t)scan->blocks;
    return device->ops->reserve(device, 1, divide_up(positions, scan->blocks), error);
}

void farout_window_scan_close(struct window_scan *scan)
{
    farout_loader_close(NULL, scan->device, scan->stats);
    farout_release(scan->batch.records);
}

static farout_status make_windows(void *context, size_t first, const struct piece *piece,
                                  farout_error *error)
{
    (void)error;
    const struct window_scan *scan = context;
    farout_series_read(scan->anchors->reference, (int64_t)first, piece->count, piece->values,
                       piece->rows);
    return FAROUT_OK;
}

static farout_status load_next(struct window_scan *scan, farout_error *error)
{
    size_t positions = (size_t)scan->anchors->reference->shape.positions;
    size_t block = scan->loads++ % scan->blocks;
    size_t first = part_start(positions, scan->blocks, block);
    size_t count = part_start(positions, scan->blocks, block + 1) - first;
    scan->stats->passes += (double)count / (double)positions;
    struct row_source windows = {make_windows, scan, LEAST_PIECE_ROWS};
    return farout_loader_once(scan->device, windows, first, count, error);
}

static farout_status start_query(void *context, size_t index, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct window_scan *scan = context;
    const struct profile *profile = scan->anchors->profile;
    int64_t start = scan->anchors->starts[index];
    farout_series_window(profile->series, start, query_values(&scan->batch, index));
    query_start(&scan->batch, index, start);
    query_at(&scan->batch, index)->due = (int64_t)index;
    if (profile->goal.score == SCORE_KTH)
        query_restart(&scan->batch, index, profile->bounds[start]);
    if (index % QUERIES_PER_EVICTION == 0)
        farout_profile_evict(profile);
    return FAROUT_OK;
}

/* Moves from the batch to the profile the queries that fell below the threshold or, at the `end` of
 * the pass, all of them. */
static void record_finished(struct window_scan *scan, bool end)
{
    const struct profile *profile = scan->anchors->profile;
    struct queries *batch = &scan->batch;
    size_t count = batch->count;
    batch->count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct query *query = query_at(batch, i);
        bool admitted = goal_admits(&profile->goal, query->score, query->row);
        if (admitted && !end && query->score > 0) {
            queries_keep(batch, i);
            continue;
        }
        profile_lower(profile, query->row, query->score, admitted);
        if ((i - batch->count) % QUERIES_PER_EVICTION == 0)
            farout_profile_evict(profile);
        memcpy(scan->anchors->neighbors + (size_t)query->due * batch->k, query_neighbors(batch, i),
               batch->k * sizeof(int64_t));
    }
}

/* The block that ends one pass starts the next. */
farout_status farout_window_scan_run(struct window_scan *scan, farout_error *error)
{
    const struct anchors *anchors = scan->anchors;
    struct monitor *monitor = scan->job->monitor;
    farout_monitor_phase(monitor, "scoring candidates", "blocks", (int64_t)scan->blocks);
    scan->batch.count = anchors->count;
    scan->stats->candidates += (int64_t)anchors->count;
    FAROUT_TRY(farout_workers_run(scan->job->workers, anchors->count, start_query, scan, error));
    for (size_t step = 0; scan->batch.count > 0; step++) {
        if (step > 0 || scan->loads == 0)
            FAROUT_TRY(load_next(scan, error));
        FAROUT_TRY(scan->device->ops->tighten(scan->device, &scan->batch, &anchors->profile->goal,
                                              ALL_ROWS, error));
        record_finished(scan, step + 1 == scan->blocks);
        farout_monitor_advance(monitor, 1);
    }
    return FAROUT_OK;
}
