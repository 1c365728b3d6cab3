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
    REST_QUERIES = 16,
    USUAL_QUERIES = 8192 /* the worth of a search, laps included, for choosing the device */
};

static size_t most_windows(const struct series *series)
{
    size_t fitting = MOST_BYTES / (series->shape.columns * sizeof(double));
    return clamp_size(fitting, 1, divide_up((size_t)series->shape.positions, LEAST_PARTS));
}

static farout_status reserve_batch(struct laps *laps, farout_error *error)
{
    struct budget *budget = laps->job->budget;
    const struct profile *profile = laps->anchors->profile;
    size_t k = profile->goal.k;
    laps->batch =
        (struct queries){.columns = profile->series->shape.columns, .k = k, .with_rows = true};
    size_t each = query_bytes(&laps->batch) + (k + 1) * sizeof(int64_t);
    laps->capacity =
        clamp_size(farout_budget_available(budget) / 3 / each, 1, most_windows(profile->series));
    FAROUT_TRY(farout_anchors_open(laps->anchors, laps->capacity, error));
    laps->batch.records = farout_allocate(budget, laps->capacity, query_bytes(&laps->batch), error);
    return laps->batch.records ? FAROUT_OK : FAROUT_ERROR_MEMORY;
}

farout_status farout_laps_open(struct laps *laps, farout_error *error)
{
    const struct series *reference = laps->anchors->reference;
    FAROUT_TRY(reserve_batch(laps, error));
    FAROUT_TRY(farout_device_open(laps->job, &reference->shape, &laps->batch, USUAL_QUERIES,
                                  &laps->device, error));
    struct device *device = laps->device;
    size_t fitting = device->ops->capacity(device, 1, farout_budget_available(laps->job->budget));
    size_t positions = (size_t)reference->shape.positions;
    /* With no room at all, reserving fails, and says how much is missing. */
    laps->blocks = divide_up(positions, clamp_size(fitting, 1, most_windows(reference)));
    laps->stats->blocks = (int64_t)laps->blocks;
    return device->ops->reserve(device, 1, divide_up(positions, laps->blocks), error);
}

void farout_laps_close(struct laps *laps)
{
    farout_loader_retire(NULL, laps->device, laps->stats);
    farout_release(laps->batch.records);
}

struct filling {
    const struct laps *laps;
    size_t first, count, pieces;
};

static farout_status fill_piece(void *context, size_t index, size_t lane, farout_error *error)
{
    const struct filling *filling = context;
    struct device *device = filling->laps->device;
    struct piece piece = {.lane = lane,
                          .first = part_start(filling->count, filling->pieces, index)};
    piece.count = part_start(filling->count, filling->pieces, index + 1) - piece.first;
    FAROUT_TRY(device->ops->open_piece(device, &piece, error));
    farout_series_read(filling->laps->anchors->reference, (int64_t)(filling->first + piece.first),
                       piece.count, piece.values, piece.rows);
    return device->ops->close_piece(device, &piece, error);
}

static farout_status load_next(struct laps *laps, farout_error *error)
{
    struct device *device = laps->device;
    size_t positions = (size_t)laps->anchors->reference->shape.positions;
    laps->block = laps->loaded ? (laps->block + 1) % laps->blocks : 0;
    laps->loaded = true;
    struct filling filling = {laps, .first = part_start(positions, laps->blocks, laps->block)};
    filling.count = part_start(positions, laps->blocks, laps->block + 1) - filling.first;
    filling.pieces = max_size(min_size(filling.count / LEAST_PIECE_ROWS, 4 * laps->job->threads),
                              divide_up(filling.count, device->piece_rows));
    FAROUT_TRY(farout_workers_run(laps->job->workers, filling.pieces, fill_piece, &filling, error));
    laps->stats->passes += (double)filling.count / (double)positions;
    return device->ops->group(device, 0, filling.count, error);
}

static farout_status start_query(void *context, size_t index, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct laps *laps = context;
    const struct profile *profile = laps->anchors->profile;
    int64_t start = laps->anchors->starts[index];
    farout_series_window(profile->series, start, query_values(&laps->batch, index));
    query_start(&laps->batch, index, start);
    query_at(&laps->batch, index)->due = (int64_t)index;
    if (profile->goal.score == SCORE_KTH)
        query_restart(&laps->batch, index, profile->bounds[start]);
    if (index % REST_QUERIES == 0)
        farout_profile_rest(profile);
    return FAROUT_OK;
}

/* Takes out of the batch the queries that fell below the threshold or, at the `end`, all. */
static void retire(struct laps *laps, bool end)
{
    const struct profile *profile = laps->anchors->profile;
    struct queries *batch = &laps->batch;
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
        if ((i - kept) % REST_QUERIES == 0)
            farout_profile_rest(profile);
        memcpy(laps->anchors->neighbors + (size_t)query->due * batch->k, query_neighbors(batch, i),
               batch->k * sizeof(int64_t));
    }
    batch->count = kept;
}

/* The block that ends one lap starts the next. */
farout_status farout_laps_run(struct laps *laps, farout_error *error)
{
    const struct anchors *anchors = laps->anchors;
    struct monitor *monitor = laps->job->monitor;
    farout_monitor_phase(monitor, "scoring candidates", "blocks", (int64_t)laps->blocks);
    laps->batch.count = anchors->count;
    laps->stats->candidates += (int64_t)anchors->count;
    FAROUT_TRY(farout_workers_run(laps->job->workers, anchors->count, start_query, laps, error));
    for (size_t step = 0; laps->batch.count > 0; step++) {
        if (step > 0 || !laps->loaded)
            FAROUT_TRY(load_next(laps, error));
        FAROUT_TRY(laps->device->ops->tighten(laps->device, &laps->batch, &anchors->profile->goal,
                                              ALL_ROWS, error));
        retire(laps, step + 1 == laps->blocks);
        farout_monitor_advance(monitor, 1);
    }
    return FAROUT_OK;
}
