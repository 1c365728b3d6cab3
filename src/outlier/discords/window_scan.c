/* Makes windows straight into the device's slot, where they last only while a batch meets them. */
#include "outlier/discords/window_scan.h"

#include "search/block_loader.h"

#include <string.h>

/* However much memory there is, neither a block nor a batch holds more than one window in this
 * many, nor more than those bytes: windows take W times the room of their series. */
enum { LEAST_PARTS = 8 };
#define MOST_BYTES (256 * MIB)

enum {
    LEAST_PIECE_ROWS = 64,
    QUERIES_PER_EVICTION = 16,
    USUAL_QUERIES = 8192 /* the worth of a search, laps included, for choosing the device */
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
    scan->batch.records = farout_allocate(budget, scan->capacity, query_bytes(&scan->batch), error);
    return scan->batch.records ? FAROUT_OK : FAROUT_ERROR_MEMORY;
}

farout_status farout_window_scan_open(struct window_scan *scan, farout_error *error)
{
    const struct series *reference = scan->anchors->reference;
    FAROUT_TRY(reserve_batch(scan, error));
    FAROUT_TRY(farout_device_open(scan->job, &reference->shape, &scan->batch, USUAL_QUERIES,
                                  &scan->device, error));
    struct device *device = scan->device;
    size_t fitting = device->ops->capacity(device, 1, farout_budget_available(scan->job->budget));
    size_t positions = (size_t)reference->shape.positions;
    /* With no room at all, reserving fails, and says how much is missing. */
    scan->blocks = divide_up(positions, clamp_size(fitting, 1, most_windows(reference)));
    scan->stats->blocks = (int64_t)scan->blocks;
    return device->ops->reserve(device, 1, divide_up(positions, scan->blocks), error);
}

void farout_window_scan_close(struct window_scan *scan)
{
    farout_loader_retire(NULL, scan->device, scan->stats);
    farout_release(scan->batch.records);
}

struct filling {
    const struct window_scan *scan;
    size_t first, count, pieces;
};

static farout_status fill_piece(void *context, size_t index, size_t lane, farout_error *error)
{
    const struct filling *filling = context;
    struct device *device = filling->scan->device;
    struct piece piece = {.lane = lane,
                          .first = part_start(filling->count, filling->pieces, index)};
    piece.count = part_start(filling->count, filling->pieces, index + 1) - piece.first;
    FAROUT_TRY(device->ops->open_piece(device, &piece, error));
    farout_series_read(filling->scan->anchors->reference, (int64_t)(filling->first + piece.first),
                       piece.count, piece.values, piece.rows);
    return device->ops->close_piece(device, &piece, error);
}

static farout_status load_next(struct window_scan *scan, farout_error *error)
{
    struct device *device = scan->device;
    size_t positions = (size_t)scan->anchors->reference->shape.positions;
    scan->block = scan->loaded ? (scan->block + 1) % scan->blocks : 0;
    scan->loaded = true;
    struct filling filling = {scan, .first = part_start(positions, scan->blocks, scan->block)};
    filling.count = part_start(positions, scan->blocks, scan->block + 1) - filling.first;
    filling.pieces = max_size(min_size(filling.count / LEAST_PIECE_ROWS, 4 * scan->job->threads),
                              divide_up(filling.count, device->piece_rows));
    FAROUT_TRY(farout_workers_run(scan->job->workers, filling.pieces, fill_piece, &filling, error));
    scan->stats->passes += (double)filling.count / (double)positions;
    return device->ops->group(device, 0, filling.count, error);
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

/* Takes out of the batch the queries that fell below the threshold or, at the `end`, all. */
static void record_finished(struct window_scan *scan, bool end)
{
    const struct profile *profile = scan->anchors->profile;
    struct queries *batch = &scan->batch;
    size_t kept = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const struct query *query = query_at(batch, i);
        bool admitted = goal_admits(&profile->goal, query->score, query->row);
        if (admitted && !end && query->score > 0) {
            if (kept++ < i)
                memcpy(query_at(batch, kept - 1), query, query_bytes(batch));
            continue;
        }
        profile_lower(profile, query->row, query->score, admitted);
        if ((i - kept) % QUERIES_PER_EVICTION == 0)
            farout_profile_evict(profile);
        memcpy(scan->anchors->neighbors + (size_t)query->due * batch->k, query_neighbors(batch, i),
               batch->k * sizeof(int64_t));
    }
    batch->count = kept;
}

/* The block that ends one lap starts the next. */
farout_status farout_window_scan_run(struct window_scan *scan, farout_error *error)
{
    const struct anchors *anchors = scan->anchors;
    struct monitor *monitor = scan->job->monitor;
    farout_monitor_phase(monitor, "scoring candidates", "blocks", (int64_t)scan->blocks);
    scan->batch.count = anchors->count;
    scan->stats->candidates += (int64_t)anchors->count;
    FAROUT_TRY(farout_workers_run(scan->job->workers, anchors->count, start_query, scan, error));
    for (size_t step = 0; scan->batch.count > 0; step++) {
        if (step > 0 || !scan->loaded)
            FAROUT_TRY(load_next(scan, error));
        FAROUT_TRY(scan->device->ops->tighten(scan->device, &scan->batch, &anchors->profile->goal,
                                              ALL_ROWS, error));
        record_finished(scan, step + 1 == scan->blocks);
        farout_monitor_advance(monitor, 1);
    }
    return FAROUT_OK;
}
