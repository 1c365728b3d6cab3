/* Sorts one column by group, and follows its pattern through each. The first rows are tried by
 * themselves, since they rule out nearly every measurement. */
#include "table/grouping/patterns.h"

#include "io/spill/sorter.h"
#include "table/grouping/keys.h"
#include "table/pattern.h"

enum { FIRST_ROWS = 1 << 13, BLOCK_ROWS = 512 };

struct record {
    struct grouped_row order;
    double value;
};

struct trial {
    struct source *source;
    enum rise wanted;
    size_t *columns, width; /* the column, and then those of --by */
    double *values;

    bool broken;     /* whether some group does not rise as wanted */
    int64_t longest; /* the most values in a group */
};

/* A counter has also counted the rows that --where removed, so those stay as gaps. */
static farout_status add_row(const struct trial *trial, int64_t row, bool passes,
                             const double *values, struct sorter *sorter, farout_error *error)
{
    struct record record = {{row, farout_group_key(values + 1, trial->width - 1)}, *values};
    if (!passes && trial->wanted != RISE_EVEN)
        return FAROUT_OK;
    if (!passes)
        FAROUT_TRY(farout_group_key_from_text(trial->source, row, &record.order.group, error));
    return farout_sorter_add_one(sorter, &record, error);
}

static farout_status sort_values(const struct trial *trial, int64_t positions,
                                 struct sorter *sorter, farout_error *error)
{
    struct target target = {trial->columns, trial->width, trial->values, FAROUT_FLOAT64,
                            trial->width};
    for (int64_t first = 0; first < positions; first += BLOCK_ROWS) {
        int64_t rows[BLOCK_ROWS];
        size_t count = min_size((size_t)(positions - first), BLOCK_ROWS);
        FAROUT_TRY(farout_monitor_check(trial->source->job->monitor, error));
        FAROUT_TRY(farout_source_read(trial->source, 0, first, count, target, rows, error));
        for (size_t i = 0; i < count; i++) {
            FAROUT_TRY(add_row(trial, first + (int64_t)i, rows[i] != NO_ROW,
                               trial->values + i * trial->width, sorter, error));
        }
    }
    return farout_sorter_finish(sorter, error);
}

static farout_status follow_groups(struct trial *trial, const struct sorter *sorter,
                                   farout_error *error)
{
    struct record records[BLOCK_ROWS];
    struct pattern pattern = {0};
    uint64_t group = 0;
    int64_t total = farout_sorter_count(sorter), values = 0;
    for (int64_t i = 0; i < total && !trial->broken; i++) {
        if (i % BLOCK_ROWS == 0)
            FAROUT_TRY(farout_sorter_read(sorter, i, min_size((size_t)(total - i), BLOCK_ROWS),
                                          records, error));
        const struct record *record = &records[i % BLOCK_ROWS];
        if (record->order.group != group) {
            pattern = (struct pattern){0};
            group = record->order.group;
            values = 0;
        }
        farout_pattern_add(&pattern, &record->value, 1, &i, 1);
        values += isfinite(record->value) != 0;
        trial->longest = values > trial->longest ? values : trial->longest;
        trial->broken = pattern.falls || (trial->wanted == RISE_EVEN && pattern.uneven);
    }
    return FAROUT_OK;
}

static farout_status try_rows(struct trial *trial, int64_t positions, farout_error *error)
{
    struct sorter *sorter;
    farout_status status = farout_sorter_new_grouped(trial->source->job, sizeof(struct record),
                                                     positions, &sorter, error);
    if (status == FAROUT_OK)
        status = sort_values(trial, positions, sorter, error);
    if (status == FAROUT_OK)
        status = follow_groups(trial, sorter, error);
    farout_sorter_free(sorter);
    return status;
}

static farout_status run_trial(struct trial *trial, size_t column, farout_error *error)
{
    const struct source *source = trial->source;
    FAROUT_TRY(FAROUT_ALLOCATE(source->job->budget, trial->columns, trial->width, error));
    FAROUT_TRY(
        FAROUT_ALLOCATE(source->job->budget, trial->values, BLOCK_ROWS * trial->width, error));
    for (size_t j = 0; j < trial->width; j++)
        trial->columns[j] = j == 0 ? column : source->ids[j - 1];
    if (source->positions > FIRST_ROWS)
        FAROUT_TRY(try_rows(trial, FIRST_ROWS, error));
    return trial->broken ? FAROUT_OK : try_rows(trial, source->positions, error);
}

farout_status farout_rises_in_groups(struct table *table, size_t column, enum rise wanted,
                                     int64_t enough, bool *rises, farout_error *error)
{
    struct trial trial = {&table->source, wanted, .width = 1 + loaded_keys(&table->source)};
    farout_status status = run_trial(&trial, column, error);
    farout_release(trial.columns);
    farout_release(trial.values);
    *rises = !trial.broken && trial.longest >= enough;
    return status;
}
