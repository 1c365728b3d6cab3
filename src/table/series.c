/* Lays a table's rows out by their numbers, finds the windows that have no gap, and makes them. */
#include "table/series.h"

#include "job/settings/series.h"
#include "job/subjob.h"
#include "table/grouping/group_tables.h"

#include <inttypes.h>
#include <string.h>

#define MOST_LANE_BYTES (256 * KIB)
enum { EVICT_ROWS = 1 << 14 };

struct series_loader {
    struct series *series;
    struct job *job;
    struct table *table;
    int64_t origin; /* of a group's table, among the rows of the series */
    size_t lane_rows;
    double *values; /* `lane_rows` for each lane, with room for either type */
    int64_t *rows;
};

static double *column_of(const struct series *series, size_t column)
{
    return (double *)series->values.items + column * series->rows + series->first;
}

/* A store has its rows in any order, so each goes where its number says. */
static farout_status read_piece(void *context, size_t piece, size_t lane, farout_error *error)
{
    const struct series_loader *loader = context;
    const struct series *series = loader->series;
    struct table_shape shape = farout_table_shape(loader->table);
    size_t first = piece * loader->lane_rows;
    size_t count = min_size(loader->lane_rows, (size_t)shape.positions - first);
    double *values = loader->values + lane * loader->lane_rows * shape.columns;
    int64_t *rows = loader->rows + lane * loader->lane_rows;
    FAROUT_TRY(farout_table_read(loader->table, lane, (int64_t)first, count, values, rows, error));
    for (size_t i = 0; i < count; i++) {
        if (rows[i] == NO_ROW)
            continue;
        int64_t place = is_group(loader->table) ? loader->origin + (int64_t)(first + i) : rows[i];
        for (size_t j = 0; j < shape.columns; j++)
            column_of(series, j)[place] = value_at(values, shape.type, i * shape.columns + j);
        ((uint8_t *)series->marks.items)[place] |= ROW_PRESENT;
    }
    farout_series_evict(series);
    farout_monitor_advance(loader->job->monitor, (int64_t)count);
    return FAROUT_OK;
}

static farout_status read_table(struct series_loader *loader, farout_error *error)
{
    size_t positions = (size_t)farout_table_shape(loader->table).positions;
    return farout_workers_run(loader->job->workers, divide_up(positions, loader->lane_rows),
                              read_piece, loader, error);
}

static farout_status read_group(struct series_loader *loader, struct group_tables *tables,
                                const struct table *whole, int64_t index, farout_error *error)
{
    struct group group;
    FAROUT_TRY(grouping_read(whole->grouping, index, 1, &group, error));
    FAROUT_TRY(farout_group_tables_select(tables, &group, error));
    struct range records = group.records[side_of(whole)];
    uint8_t *marks = loader->series->marks.items;
    marks[records.first] |= ROW_AFTER_GROUP;
    if (records.end < (int64_t)loader->series->rows)
        marks[records.end] |= ROW_AFTER_GROUP;
    loader->table = group_table(tables, whole);
    loader->origin = records.first;
    return read_table(loader, error);
}

/* The rows of the groups that are not listed stay absent. */
static farout_status read_groups(struct series_loader *loader, farout_error *error)
{
    const struct table *whole = loader->table;
    struct subjob subjob;
    struct group_tables tables = {0};
    farout_status status = farout_subjob_start(&subjob, loader->job, 0, error);
    if (status == FAROUT_OK)
        status = farout_group_tables_open(&tables, &subjob.job, whole->grouping, error);
    for (int64_t i = 0; status == FAROUT_OK && i < whole->grouping->listed.groups; i++)
        status = read_group(loader, &tables, whole, i, error);
    farout_group_tables_close(&tables);
    farout_subjob_end(&subjob);
    return status;
}

static farout_status read_rows(struct series *series, struct job *job, struct table *table,
                               farout_error *error)
{
    struct table_shape shape = farout_table_shape(table);
    size_t bytes =
        min_size(farout_budget_available(job->budget) / 8 / job->threads, MOST_LANE_BYTES);
    size_t row_bytes = sizeof(int64_t) + shape.columns * sizeof(double);
    size_t lane_rows = max_size(bytes / row_bytes, 1), count = lane_rows * job->threads;
    int64_t *rows = farout_allocate(job->budget, count, row_bytes, error);
    if (!rows)
        return FAROUT_ERROR_MEMORY;
    struct series_loader loader = {series, job, table, 0, lane_rows, (double *)(rows + count),
                                   rows};
    farout_monitor_phase(job->monitor, "reading", "rows", shape.positions);
    farout_status status = (table->grouping ? read_groups : read_table)(&loader, error);
    farout_release(rows);
    return status;
}

static bool repeats(const struct series *series, int64_t row)
{
    for (size_t j = 0; j < series->columns; j++)
        if (column_of(series, j)[row] != column_of(series, j)[row + 1])
            return false;
    return true;
}

/* Marks the rows where windows start, and counts those. */
static farout_status find_windows(struct series *series, const struct job *job, farout_error *error)
{
    uint8_t *marks = series->marks.items;
    size_t later = 0, present = 0, equal = 0; /* the lengths of the runs of such rows from here */
    for (int64_t row = (int64_t)series->rows; row-- > 0;) {
        later++;
        present = marks[row] & ROW_PRESENT ? present + 1 : 0;
        equal = present > 1 && repeats(series, row) ? equal + 1 : 1;
        bool whole = present >= series->length;
        marks[row] |= whole ? ROW_STARTS_WINDOW | ROW_IN_WINDOW : 0;
        for (size_t i = 1; present == series->length && i < present; i++)
            marks[row + (int64_t)i] |= ROW_IN_WINDOW; /* those of a run's last window */
        series->shape.rows += whole;
        series->gapped_windows += !whole && later >= series->length;
        series->flat_windows += whole && equal >= series->length;
        present = marks[row] & (ROW_AFTER_JUMP | ROW_AFTER_GROUP) ? 0 : present;
        later = marks[row] & ROW_AFTER_GROUP ? 0 : later;
        if (row % EVICT_ROWS == 0) {
            farout_series_evict(series);
            FAROUT_TRY(farout_monitor_check(job->monitor, error));
        }
    }
    return FAROUT_OK;
}

farout_status farout_series_open(struct series *series, struct job *job, struct table *table,
                                 farout_error *error)
{
    int64_t rows = farout_table_input_rows(table), length = job->series->window;
    size_t columns = farout_table_shape(table).columns;
    if (length > rows)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "--window is %" PRId64 ", but %s has only %" PRId64 " row%s", length,
                           farout_table_name(table), rows, rows == 1 ? "" : "s");
    *series = (struct series){.name = farout_table_name(table),
                              .length = (size_t)length,
                              .rows = (size_t)rows,
                              .columns = columns,
                              .kept_rows = farout_table_shape(table).rows,
                              .normalized = !job->series->no_normalize,
                              .shape = {.positions = rows - length + 1,
                                        .columns = (size_t)length * columns,
                                        .type = FAROUT_FLOAT64}};
    size_t available = farout_budget_available(job->budget);
    FAROUT_TRY(farout_mapped_array_open(&series->values, job, (size_t)rows,
                                        columns * sizeof(double), available / 4, error));
    FAROUT_TRY(farout_mapped_array_open(&series->marks, job, (size_t)rows, sizeof(uint8_t),
                                        available / 32, error));
    FAROUT_TRY(read_rows(series, job, table, error));
    FAROUT_TRY(farout_spacing_check(table, series->marks.items, &series->spacing, error));
    FAROUT_TRY(find_windows(series, job, error));
    if (series->shape.rows == 0 && !table->grouping)
        return FAROUT_FAIL(
            error, FAROUT_ERROR_DATA,
            "%s has no %" PRId64 " consecutive rows without a gap; a row that was "
            "dropped, or removed by --where, is a gap%s",
            series->name, length,
            series->spacing.jumps > 0
                ? ", and so is a jump in the times, unless --exclude names their column"
                : "");
    return FAROUT_OK;
}

void farout_series_close(struct series *series)
{
    farout_mapped_array_close(&series->values);
    farout_mapped_array_close(&series->marks);
}

struct series farout_series_part(const struct series *series, struct range rows)
{
    struct series part = *series;
    int64_t starts = range_length(rows) - (int64_t)series->length + 1;
    part.first = rows.first;
    part.shape.positions = starts > 0 ? starts : 0;
    part.shape.rows = part.kept_rows = 0;
    for (int64_t row = 0; row < range_length(rows); row++) {
        part.shape.rows += series_has(&part, row);
        part.kept_rows += series_marks(&part, row) & ROW_PRESENT;
    }
    farout_series_evict(series);
    return part;
}

void farout_series_window(const struct series *series, int64_t start, double *window)
{
    for (size_t j = 0; j < series->columns; j++, window += series->length) {
        if (series->normalized)
            farout_normalize(column_of(series, j) + start, series->length, window);
        else
            memcpy(window, column_of(series, j) + start, series->length * sizeof *window);
    }
}

void farout_series_read(const struct series *series, int64_t first, size_t count, double *values,
                        int64_t *rows)
{
    for (size_t i = 0; i < count; i++, values += series->shape.columns) {
        int64_t start = first + (int64_t)i;
        rows[i] = series_has(series, start) ? start : NO_ROW;
        if (rows[i] == NO_ROW)
            memset(values, 0, series->shape.columns * sizeof *values);
        else
            farout_series_window(series, start, values);
    }
    farout_series_evict(series);
}

void farout_series_evict(const struct series *series)
{
    farout_mapped_array_evict(&series->values);
    farout_mapped_array_evict(&series->marks);
}

int64_t farout_series_spilled_bytes(const struct series *series)
{
    return (int64_t)(series->values.file_bytes + series->marks.file_bytes);
}
