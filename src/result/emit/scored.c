/* Finds the scored rows by reading the table once more, as the search read it. */
#include "result/emit/scored.h"

#include "job/settings/series.h"
#include "table/scan.h"
#include "table/series.h"

enum { BUDGET_SHARE = 16, ROWS_PER_EVICTION = 1 << 16 };

static farout_status flag_block(void *context, const struct block *block, farout_error *error)
{
    (void)error;
    const struct mapped_array *flags = context;
    for (size_t i = 0; i < block->count; i++)
        if (block->rows[i] != NO_ROW)
            ((bool *)flags->items)[block->rows[i]] = true;
    farout_mapped_array_evict(flags);
    return FAROUT_OK;
}

static farout_status flag_windows(struct scored_rows *scored, const struct series *series,
                                  struct monitor *monitor, farout_error *error)
{
    int64_t end = 0; /* of the last window that has started */
    for (int64_t row = 0; row < (int64_t)series->rows; row++) {
        if (series_has(series, row))
            end = row + (int64_t)series->length;
        ((bool *)scored->flags.items)[row] = row < end;
        scored->unscored -= row < end;
        if (row % ROWS_PER_EVICTION == 0) {
            farout_series_evict(series);
            farout_mapped_array_evict(&scored->flags);
            FAROUT_TRY(farout_monitor_check(monitor, error));
        }
    }
    return FAROUT_OK;
}

static farout_status find_in_series(struct scored_rows *scored, struct table *table,
                                    farout_error *error)
{
    struct series series = {0};
    scored->unscored = table->source.rows;
    farout_status status = farout_series_open(&series, table->job, table, error);
    if (status == FAROUT_OK)
        status = flag_windows(scored, &series, table->job->monitor, error);
    farout_series_close(&series);
    return status;
}

farout_status farout_scored_find(struct scored_rows *scored, struct table *table,
                                 farout_error *error)
{
    struct job *job = table->job;
    scored->unscored = table->source.rows - table->shape.rows;
    if (scored->unscored == 0 && !job->series->window)
        return FAROUT_OK;
    FAROUT_TRY(farout_mapped_array_open(
        &scored->flags, job, (size_t)farout_table_input_rows(table), sizeof(bool),
        farout_budget_available(job->budget) / BUDGET_SHARE, error));
    if (job->series->window)
        return find_in_series(scored, table, error);
    struct visitor visitor = {
        .phase = "finding unscored rows", .context = &scored->flags, .visit = flag_block};
    return farout_scan(table, &visitor, error);
}
