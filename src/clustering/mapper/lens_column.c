/* The lens that is one of the input's columns. */
#include "base/numbers.h"
#include "base/text/number.h"
#include "clustering/mapper/lens.h"
#include "table/state.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Finds a column as --columns does: by its exact name, its name in any case, or its number. */
static farout_status find_column(const struct source *source, const char *name, size_t *column,
                                 farout_error *error)
{
    for (int any_case = 0; any_case <= 1; any_case++) {
        size_t matches = 0;
        for (size_t i = 0; i < source->column_count; i++) {
            if ((any_case ? strcasecmp : strcmp)(source->columns[i].name, name) == 0) {
                *column = i;
                matches++;
            }
        }
        if (matches == 1)
            return FAROUT_OK;
        if (matches > 1)
            return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                               "--lens: %s has several columns named '%s'; give the number of the "
                               "one you mean",
                               source->first_file, name);
    }
    *column = name[strspn(name, "0123456789")] ? SIZE_MAX : strtoull(name, NULL, 10);
    if (*column >= source->column_count)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "--lens: %s has no column '%s'",
                           source->first_file, name);
    return FAROUT_OK;
}

/* A row is dropped for a gap in any used column, so all of them are read. */
static farout_status read_used(struct row_scan *scan, size_t used, double *values,
                               farout_error *error)
{
    struct table *table = scan->reader.table;
    struct monitor *monitor = scan->job->monitor;
    size_t width = table->used_count, positions = (size_t)table->source.positions;
    size_t stride =
        min_size(scan->batch_rows, farout_source_stride(&table->source, width * sizeof(double)));
    struct target target = used_target(table, scan->values, FAROUT_FLOAT64);
    farout_monitor_phase(monitor, "reading the lens", "rows", (int64_t)positions);
    for (size_t first = 0; first < positions; first += stride) {
        size_t count = min_size(positions - first, stride);
        FAROUT_TRY(farout_table_gather(table, 0, (int64_t)first, count, target, scan->rows, error));
        for (size_t i = 0; i < count; i++)
            if (scan->rows[i] != NO_ROW)
                values[index_of_row(scan->numbers, scan->rows[i])] = scan->values[i * width + used];
        farout_monitor_advance(monitor, (int64_t)count);
        FAROUT_TRY(farout_monitor_check(monitor, error));
    }
    scan->stats->passes++;
    return FAROUT_OK;
}

struct id_lens {
    struct table *table;
    struct row_numbers numbers;
    size_t id;
    double *values;
};

static farout_status parse_ids(void *context, struct row_batch batch, farout_error *error)
{
    const struct id_lens *lens = context;
    struct table *table = lens->table;
    for (const int64_t *index = batch.rows; index < batch.rows + batch.count; index++) {
        int64_t row = number_of_row(lens->numbers, (size_t)*index);
        struct text text;
        FAROUT_TRY(farout_table_id(table, row, lens->id, &text.bytes, &text.length, error));
        enum notation notation = farout_table_id_notation(table, row, lens->id);
        if (farout_cell_parse(text, notation, &lens->values[*index]) != CELL_NUMBER)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                               "%s, row %" PRId64 ", column %s: a lens needs a number, not '%.*s'",
                               farout_table_file(table, row), row,
                               farout_table_id_name(table, lens->id),
                               (int)min_size(text.length, 60), text.bytes);
    }
    return FAROUT_OK;
}

farout_status farout_lens_column(struct row_scan *scan, const char *name, double *values,
                                 farout_error *error)
{
    struct table *table = scan->reader.table;
    size_t column;
    FAROUT_TRY(find_column(&table->source, name, &column, error));
    for (size_t used = table->categorical_count; used < table->used_count; used++)
        if (table->used[used] == column)
            return read_used(scan, used, values, error);
    for (size_t id = 0; id < farout_table_id_count(table); id++)
        if (table->source.ids[id] == column)
            return farout_row_scan_pass(scan, "reading the lens", parse_ids,
                                        &(struct id_lens){table, scan->numbers, id, values}, error);
    return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                       "--lens: column '%s' of %s is not among the numbers that distances use; to "
                       "have it as a lens only, name it in --id",
                       name, table->source.first_file);
}
