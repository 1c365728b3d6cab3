/* Opens a baseline's buffers and devices, and divides the memory among them. */
#include "outlier/baselines/context.h"

/* A device takes more queries at a time if it has room for more rows, however few it holds. */
enum { LEAST_LIST_ROWS = 1 << 16 };

static struct queries layout_of(const struct baseline_context *baseline)
{
    return (struct queries){.columns = baseline->table.shape.columns, .k = baseline->goal.k};
}

size_t farout_baseline_rows(const struct baseline_context *baseline, int64_t given, size_t usual,
                            size_t part)
{
    struct queries layout = layout_of(baseline);
    size_t fitting = farout_budget_available(baseline->job.budget) / part / query_bytes(&layout);
    return min_size(tuning_size(given, max_size(min_size(usual, fitting), 1)),
                    (size_t)baseline->queries.shape.positions);
}

farout_status farout_baseline_open_list(struct baseline_context *baseline, struct candidates *list,
                                        size_t rows, farout_error *error)
{
    FAROUT_TRY(farout_candidates_open(list, &baseline->job, baseline->table.shape.columns,
                                      baseline->goal.k, rows, SIZE_MAX, error));
    list->capacity = rows;
    return FAROUT_OK;
}

farout_status farout_baseline_open_batches(struct baseline_context *baseline, size_t batch_rows,
                                           size_t ahead, farout_error *error)
{
    baseline->batches =
        (struct batches){.job = &baseline->job,
                         .order = baseline->goal.foreign ? &baseline->queries : &baseline->table,
                         .batch_rows = batch_rows,
                         .ahead = ahead};
    farout_monitor_phase(baseline->job.monitor, "searching", "rows",
                         baseline->queries.shape.positions);
    FAROUT_TRY(farout_baseline_open_list(baseline, &baseline->batch, batch_rows, error));
    return farout_batches_open(&baseline->batches, error);
}

farout_status farout_baseline_new_device(struct baseline_context *baseline, struct device **device,
                                         farout_error *error)
{
    struct queries layout = layout_of(baseline);
    struct table_shape shape = baseline->table.shape;
    FAROUT_TRY(farout_device_open(&baseline->job, &shape, &layout, expected_searches(baseline),
                                  device, error));
    (*device)->unindexed = !baseline->indexed;
    return FAROUT_OK;
}

/* The list device may take half of the GPU's memory, and leaves the table what it does not need. */
static farout_status open_list_device(struct baseline_context *baseline, size_t rows,
                                      farout_error *error)
{
    size_t limit = baseline->device_settings.memory;
    baseline->device_settings.memory = divide_up(limit, 2);
    FAROUT_TRY(farout_baseline_new_device(baseline, &baseline->list_device, error));
    struct device *device = baseline->list_device;
    size_t capacity =
        device_block_rows(device, 1, farout_budget_available(baseline->job.budget) / 2);
    baseline->list_rows =
        min_size(capacity, max_size(rows, farout_baseline_rows(baseline, -1, LEAST_LIST_ROWS, 32)));
    FAROUT_TRY(device->ops->reserve(device, 1, baseline->list_rows, error));
    baseline->device_settings.memory = limit ? limit - device->peak_memory : 0;
    return FAROUT_OK;
}

farout_status farout_baseline_open_devices(struct baseline_context *baseline, size_t list_rows,
                                           farout_error *error)
{
    if (list_rows > 0)
        FAROUT_TRY(open_list_device(baseline, list_rows, error));
    if (!baseline->table_device)
        FAROUT_TRY(farout_baseline_new_device(baseline, &baseline->table_device, error));
    return farout_loader_new_from(
        (struct row_source){.read = farout_scan_order_read, .context = &baseline->table},
        (size_t)baseline->table.shape.positions, baseline->table_device, &baseline->loader, error);
}
