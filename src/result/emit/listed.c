/* Reads a result's entries a buffer at a time, through a sorter if they are not in order of row. */
#include "result/emit/listed.h"

#include "base/numbers.h"
#include "job/settings/series.h"
#include "result/result.h"
#include "table/grouping/grouping.h"

static farout_status read_entries(struct listed_rows *listed, int64_t first, size_t count,
                                  farout_error *error)
{
    const farout_result *result = listed->result;
    const struct result_kind *kind = &result->kind;
    union datum data[MOST_ENTRIES * MOST_FIELDS];
    FAROUT_TRY(kind->read(result->content, first, count, data, error));
    size_t field = farout_result_field(result, "row");
    for (size_t i = 0; i < count; i++)
        listed->buffer[i].row = data[i * kind->width + field].integer;
    for (size_t v = 0; v < listed->value_count; v++) {
        field = farout_result_field(result, listed->rules->values[v]);
        for (size_t i = 0; i < count; i++)
            listed->buffer[i].values[v].integer = data[i * kind->width + field].integer;
    }
    return FAROUT_OK;
}

/* Every row of a discord is listed, with the discord's score. */
static farout_status add_entry(const struct listed_rows *listed, const struct table *table,
                               struct listed_row entry, farout_error *error)
{
    int64_t first = entry.row;
    for (size_t step = 0; step < listed->span; step++) {
        FAROUT_TRY(farout_series_row_after(table, first, (int64_t)step, &entry.row, error));
        FAROUT_TRY(farout_sorter_add_one(listed->sorter, &entry, error));
    }
    return FAROUT_OK;
}

static farout_status sort_entries(struct listed_rows *listed, const struct table *table,
                                  farout_error *error)
{
    int64_t entries = listed->result->count;
    FAROUT_TRY(farout_sorter_new(table->job, sizeof(struct listed_row), listed->count,
                                 &listed->sorter, error));
    for (int64_t first = 0; first < entries; first += MOST_ENTRIES) {
        size_t count = min_size((size_t)(entries - first), MOST_ENTRIES);
        FAROUT_TRY(read_entries(listed, first, count, error));
        FAROUT_TRY(farout_monitor_check(table->job->monitor, error));
        for (size_t i = 0; i < count; i++)
            FAROUT_TRY(add_entry(listed, table, listed->buffer[i], error));
    }
    return farout_sorter_finish(listed->sorter, error);
}

static farout_status find_next(struct listed_rows *listed, farout_error *error)
{
    static const struct listed_row none = {.row = NO_ROW};
    size_t place = (size_t)listed->done % MOST_ENTRIES;
    size_t count = min_size((size_t)(listed->count - listed->done), MOST_ENTRIES);
    listed->next = count > 0 ? &listed->buffer[place] : &none;
    if (count == 0 || place > 0)
        return FAROUT_OK;
    return listed->sorter
               ? farout_sorter_read(listed->sorter, listed->done, count, listed->buffer, error)
               : read_entries(listed, listed->done, count, error);
}

farout_status farout_listed_start(struct listed_rows *listed, const struct table *table,
                                  const farout_result *result, const struct emit_rules *rules,
                                  farout_error *error)
{
    listed->result = result;
    listed->rules = rules;
    listed->value_count = 0;
    for (size_t v = 0; v < MOST_ADDED_VALUES && rules->values[v]; v++)
        listed->value_count += farout_result_field(result, rules->values[v]) < result->kind.width;
    listed->span = rules->in_row_order ? 1 : max_size((size_t)table->job->series->window, 1);
    listed->count = result->count * (int64_t)listed->span;
    if (!rules->in_row_order)
        FAROUT_TRY(sort_entries(listed, table, error));
    return find_next(listed, error);
}

farout_status farout_listed_advance(struct listed_rows *listed, farout_error *error)
{
    listed->done++;
    return find_next(listed, error);
}
