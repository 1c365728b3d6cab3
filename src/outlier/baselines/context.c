/* Sets up and takes down a rig, sharing out the memory. */
#include "outlier/baselines/context.h"

#include "job/settings/device.h"
#include "job/settings/outliers.h"

/* About how many times as many full searches as wanted rows the published algorithms make. */
#define SEARCHES_PER_OUTLIER 16.0

/* A device takes more queries at a time if it has room for more rows, however few it holds. */
enum { LEAST_LIST_ROWS = 1 << 16 };

void farout_rig_start(struct rig *rig, const struct question *question, struct goal goal)
{
    *rig = (struct rig){.question = question,
                        .tuning = &question->job->outliers->tuning,
                        .goal = goal,
                        .job = *question->job,
                        .device_settings = *question->job->device,
                        .batch.file = -1,
                        .buffer.store.file = -1,
                        .staging.store.file = -1,
                        .block = SIZE_MAX};
    rig->job.device = &rig->device_settings;
    uint64_t seed = tuning_seed(rig->tuning);
    farout_itinerary_start(&rig->table, question->table, seed);
    farout_itinerary_start(&rig->foreign, question->queries, seed);
}

void farout_rig_end(struct rig *rig)
{
    struct search_stats *stats = rig->question->stats;
    if (rig->feed)
        stats->blocks = (int64_t)farout_loader_blocks(rig->feed);
    farout_loader_free(rig->feed);
    stats->passes += (double)rig->table.positions_read / (double)rig->table.shape.positions;
    if (rig->table_device && rig->list_device)
        rig->table_device->peak_memory += rig->list_device->peak_memory;
    farout_loader_retire(NULL, rig->list_device, stats);
    farout_loader_retire(NULL, rig->table_device, stats);
    farout_batches_close(&rig->batches);
    farout_candidates_close(&rig->batch);
    farout_candidates_close(&rig->buffer.store);
    farout_candidates_close(&rig->staging.store);
}

static struct queries layout_of(const struct rig *rig)
{
    return (struct queries){.columns = rig->table.shape.columns, .k = rig->goal.k};
}

size_t farout_rig_fitting(const struct rig *rig, size_t usual, size_t part)
{
    struct queries layout = layout_of(rig);
    size_t fitting = farout_budget_available(rig->job.budget) / part / query_bytes(&layout);
    return clamp_size(min_size(usual, fitting), 1, (size_t)rig->foreign.shape.positions);
}

size_t farout_rig_rows(const struct rig *rig, int64_t given, size_t usual, size_t part)
{
    return min_size(tuning_size(given, farout_rig_fitting(rig, usual, part)),
                    (size_t)rig->foreign.shape.positions);
}

farout_status farout_rig_open_list(struct rig *rig, struct candidates *list, size_t rows,
                                   farout_error *error)
{
    FAROUT_TRY(farout_candidates_open(list, &rig->job, rig->table.shape.columns, rig->goal.k, rows,
                                      SIZE_MAX, error));
    list->capacity = rows;
    return FAROUT_OK;
}

farout_status farout_rig_open_batches(struct rig *rig, size_t batch_rows, size_t ahead,
                                      farout_error *error)
{
    rig->batches = (struct batches){.job = &rig->job,
                                    .itinerary = rig->goal.foreign ? &rig->foreign : &rig->table,
                                    .batch_rows = batch_rows,
                                    .ahead = ahead};
    farout_monitor_phase(rig->job.monitor, "searching", "rows", rig->foreign.shape.positions);
    FAROUT_TRY(farout_rig_open_list(rig, &rig->batch, batch_rows, error));
    return farout_batches_open(&rig->batches, error);
}

farout_status farout_rig_new_device(struct rig *rig, struct device **device, farout_error *error)
{
    struct queries layout = layout_of(rig);
    struct table_shape shape = rig->table.shape;
    double searches = min_real(SEARCHES_PER_OUTLIER * (double)rig->question->keep,
                               (double)shape.rows / SEARCHES_PER_OUTLIER);
    FAROUT_TRY(farout_device_open(&rig->job, &shape, &layout, searches, device, error));
    (*device)->unindexed = !rig->indexed;
    return FAROUT_OK;
}

/* It may have half of the device's memory, and leaves the table what it does not need. */
static farout_status open_list_device(struct rig *rig, size_t rows, farout_error *error)
{
    size_t limit = rig->device_settings.memory;
    rig->device_settings.memory = divide_up(limit, 2);
    FAROUT_TRY(farout_rig_new_device(rig, &rig->list_device, error));
    struct device *device = rig->list_device;
    size_t capacity =
        device->ops->capacity(device, 1, farout_budget_available(rig->job.budget) / 2);
    rig->list_rows =
        clamp_size(capacity, 1, max_size(rows, farout_rig_fitting(rig, LEAST_LIST_ROWS, 32)));
    FAROUT_TRY(device->ops->reserve(device, 1, rig->list_rows, error));
    rig->device_settings.memory = limit ? limit - device->peak_memory : 0;
    return FAROUT_OK;
}

farout_status farout_rig_open_devices(struct rig *rig, size_t list_rows, farout_error *error)
{
    if (list_rows > 0)
        FAROUT_TRY(open_list_device(rig, list_rows, error));
    if (!rig->table_device)
        FAROUT_TRY(farout_rig_new_device(rig, &rig->table_device, error));
    return farout_loader_new_from((struct row_source){farout_itinerary_read, &rig->table},
                                  (size_t)rig->table.shape.positions, rig->table_device, &rig->feed,
                                  error);
}
