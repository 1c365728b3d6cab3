/* Finds the scored rows by reading the table once more, as the search read it. */
#include "result/emit/scored.h"

#include "job/settings/series.h"
#include "table/grouping/grouping.h"
#include "table/scan.h"
#include "table/series.h"

enum { BUDGET_SHARE = 16, ROWS_PER_EVICTION = 1 << 16, READ_RECORDS = 512 };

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

static void flag_row(struct scored_rows *scored, int64_t row)
{
    ((bool *)scored->flags.items)[row] = true;
    scored->unscored--;
}

static farout_status flag_windows(struct scored_rows *scored, const struct series *series,
                                  const struct table *table, farout_error *error)
{
    const struct mapped_array *places =
        table->grouping ? &table->grouping->places[side_of(table)] : NULL;
    for (int64_t row = 0; row < (int64_t)series->rows; row++) {
        int64_t place = places ? ((const int64_t *)places->items)[row] : row;
        if (series_marks(series, place) & ROW_IN_WINDOW)
            flag_row(scored, row);
        if (row % ROWS_PER_EVICTION != 0)
            continue;
        farout_series_evict(series);
        farout_mapped_array_evict(&scored->flags);
        if (places)
            farout_mapped_array_evict(places);
        FAROUT_TRY(farout_monitor_check(table->job->monitor, error));
    }
    return FAROUT_OK;
}

static farout_status flag_group(struct scored_rows *scored, const struct table *table,
                                struct range records, farout_error *error)
{
    for (; records.first < records.end; records.first += READ_RECORDS) {
        struct grouped_row starts[READ_RECORDS];
        size_t count = min_size((size_t)range_length(records), READ_RECORDS);
        FAROUT_TRY(farout_monitor_check(table->job->monitor, error));
        FAROUT_TRY(farout_sorter_read_starts(table->grouping->sorted[SIDE_QUERIES], records.first,
                                             count, starts, error));
        for (size_t i = 0; i < count; i++)
            flag_row(scored, starts[i].row);
        farout_mapped_array_evict(&scored->flags);
    }
    return FAROUT_OK;
}

static farout_status find_in_groups(struct scored_rows *scored, const struct table *table,
                                    farout_error *error)
{
    scored->unscored = table->source.rows;
    for (int64_t i = 0; i < table->grouping->listed.groups; i++) {
        struct group group;
        FAROUT_TRY(grouping_read(table->grouping, i, 1, &group, error));
        FAROUT_TRY(flag_group(scored, table, group.records[SIDE_QUERIES], error));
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
        status = flag_windows(scored, &series, table, error);
    farout_series_close(&series);
    return status;
}

farout_status farout_scored_find(struct scored_rows *scored, struct table *table,
                                 farout_error *error)
{
    struct job *job = table->job;
    scored->unscored = table->source.rows - table->shape.rows +
                       (table->grouping ? table->grouping->left_out.rows : 0);
    if (scored->unscored == 0 && !job->series->window)
        return FAROUT_OK;
    FAROUT_TRY(farout_mapped_array_open(
        &scored->flags, job, (size_t)farout_table_input_rows(table), sizeof(bool),
        farout_budget_available(job->budget) / BUDGET_SHARE, error));
    if (job->series->window)
        return find_in_series(scored, table, error);
    if (table->grouping && table->grouping->left_out.groups > 0)
        return find_in_groups(scored, table, error);
    struct visitor visitor = {
        .phase = "finding unscored rows", .context = &scored->flags, .visit = flag_block};
    return farout_scan(table, &visitor, error);
}
