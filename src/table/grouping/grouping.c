/* Sorts the tables, and lists their groups by going through both copies side by side. */
#include "table/grouping/grouping.h"

#include "base/text/utf8.h"
#include "job/settings/columns.h"
#include "job/settings/series.h"
#include "table/grouping/sort_rows.h"
#include "table/notices.h"

#include <inttypes.h>
#include <stdlib.h>

enum { READ_RECORDS = 1024, LIST_SHARE = 64 };

/* ---- The list ---- */

/* Goes through the groups of one sorted copy. */
struct cursor {
    const struct sorter *sorted;
    struct monitor *monitor;
    uint64_t key;
    struct range group; /* empty after the last */
    struct range held;  /* the records that `starts` has */
    struct grouped_row starts[READ_RECORDS];
};

static farout_status read_on(struct cursor *cursor, farout_error *error)
{
    struct range all = {0, farout_sorter_count(cursor->sorted)};
    cursor->held = overlap(all, cursor->held.end, READ_RECORDS);
    FAROUT_TRY(farout_monitor_check(cursor->monitor, error));
    return farout_sorter_read_groups(cursor->sorted, cursor->held.first,
                                     (size_t)range_length(cursor->held), cursor->starts, error);
}

static farout_status next_group(struct cursor *cursor, farout_error *error)
{
    struct range *group = &cursor->group;
    int64_t total = farout_sorter_count(cursor->sorted);
    for (group->first = group->end; group->end < total; group->end++) {
        if (group->end == cursor->held.end)
            FAROUT_TRY(read_on(cursor, error));
        uint64_t key = cursor->starts[group->end - cursor->held.first].group;
        if (group->end > group->first && key != cursor->key)
            break;
        cursor->key = key;
    }
    return FAROUT_OK;
}

/* Moves on to the group with that key. `*records` is empty if there is none. */
static farout_status find_group(struct cursor *cursor, uint64_t key, struct range *records,
                                farout_error *error)
{
    while (range_length(cursor->group) > 0 && cursor->key < key)
        FAROUT_TRY(next_group(cursor, error));
    *records = cursor->key == key ? cursor->group : (struct range){0, 0};
    return FAROUT_OK;
}

static void count_group(struct group_count *count, const struct group *group)
{
    count->groups++;
    count->rows += range_length(group->records[SIDE_QUERIES]);
}

static farout_status list_group(struct grouping *grouping, const struct group *group,
                                double *most_pairs, farout_error *error)
{
    size_t queries = group_size(group, SIDE_QUERIES), others = group_size(group, SIDE_REFERENCE);
    grouping->pairs += group_pairs(group);
    if (group_pairs(group) > *most_pairs) {
        *most_pairs = group_pairs(group);
        grouping->largest = grouping->listed.groups;
    }
    grouping->least_size = min_size(grouping->least_size, max_size(queries, others));
    grouping->most_size = max_size(grouping->most_size, max_size(queries, others));
    count_group(&grouping->listed, group);
    return farout_spill_append(&grouping->list, group, sizeof *group, error);
}

static bool has_two_tables(const struct grouping *grouping)
{
    return grouping->tables[SIDE_QUERIES] != grouping->tables[SIDE_REFERENCE];
}

farout_status farout_grouping_list(struct grouping *grouping, group_test_fn *test,
                                   const void *context, farout_error *error)
{
    struct monitor *monitor = grouping->tables[SIDE_QUERIES]->job->monitor;
    struct cursor queries = {grouping->sorted[SIDE_QUERIES], .monitor = monitor},
                  reference = {grouping->sorted[SIDE_REFERENCE], .monitor = monitor};
    double most_pairs = 0;
    spill_truncate(&grouping->list, 0);
    grouping->listed = grouping->left_out = (struct group_count){0};
    grouping->least_size = SIZE_MAX;
    grouping->most_size = 0;
    grouping->pairs = 0;
    if (has_two_tables(grouping))
        FAROUT_TRY(next_group(&reference, error));
    for (grouping->count = 0;; grouping->count++) {
        FAROUT_TRY(next_group(&queries, error));
        if (range_length(queries.group) == 0)
            return FAROUT_OK;
        struct group group = {queries.key, {queries.group, queries.group}};
        if (has_two_tables(grouping))
            FAROUT_TRY(find_group(&reference, group.key, &group.records[SIDE_REFERENCE], error));
        if (group_size(&group, SIDE_REFERENCE) > 0 && (!test || test(context, &group))) {
            FAROUT_TRY(list_group(grouping, &group, &most_pairs, error));
            continue;
        }
        grouping->example = queries.group.first;
        count_group(&grouping->left_out, &group);
    }
}

bool farout_group_has_rows(const void *fewest, const struct group *group)
{
    return range_length(group->records[SIDE_REFERENCE]) >= *(const int64_t *)fewest;
}

farout_status farout_grouping_of_reference(const struct grouping *grouping, int64_t fewest,
                                           struct grouping *own, farout_error *error)
{
    struct table *table = grouping->tables[SIDE_REFERENCE];
    struct sorter *sorted = grouping->sorted[SIDE_REFERENCE];
    *own = (struct grouping){
        .tables = {table, table}, .sorted = {sorted, sorted}, .scale = SCALE_NONE};
    spill_start_share(&own->list, table->job, LIST_SHARE);
    return farout_grouping_list(own, farout_group_has_rows, &fewest, error);
}

/* Spells the values of the example of a group that was left out. */
static farout_status name_example(const struct grouping *grouping, struct sentence *name,
                                  farout_error *error)
{
    struct source *source = &grouping->tables[SIDE_QUERIES]->source;
    int64_t row;
    FAROUT_TRY(group_row_at(grouping->sorted[SIDE_QUERIES], grouping->example, &row, error));
    for (size_t id = 0; id < source->group_ids; id++) {
        struct text text = text_of("");
        FAROUT_TRY(farout_source_text(source, row, source->ids[id], &text, error));
        farout_sentence_add(name, "%s'%s'", id > 0 ? ", " : "", farout_excerpt(text).text);
    }
    return FAROUT_OK;
}

/* A batch of new rows may by chance have only new groups, so that is no error. */
farout_status farout_grouping_report(const struct grouping *grouping, const char *lack,
                                     farout_error *error)
{
    const struct table *reference = grouping->tables[SIDE_REFERENCE];
    const char *name = source_name(&reference->source);
    struct group_count out = grouping->left_out;
    bool two = has_two_tables(grouping);
    if (grouping->listed.groups == 0 && !two)
        return FAROUT_FAIL(
            error, FAROUT_ERROR_DATA,
            "%s has %" PRId64 " group%s by %s, and each has %s, so no row can be scored", name,
            out.groups, out.groups == 1 ? "" : "s", reference->job->columns->by, lack);
    if (out.groups == 0)
        return FAROUT_OK;
    struct sentence example = {0};
    FAROUT_TRY(name_example(grouping, &example, error));
    farout_monitor_notice(reference->job->monitor,
                          "%" PRId64 " of %" PRId64
                          " groups (%s%s) %s %s%s%s, which leaves %" PRId64 " row%s unscored",
                          out.groups, grouping->count, out.groups == 1 ? "" : "such as ",
                          example.text, out.groups == 1 ? "has" : "have", lack, two ? " in " : "",
                          two ? name : "", out.rows, out.rows == 1 ? "" : "s");
    return FAROUT_OK;
}

/* ---- Series ---- */

static farout_status find_places(struct grouping *grouping, enum side side, farout_error *error)
{
    const struct job *job = grouping->tables[side]->job;
    struct mapped_array *places = &grouping->places[side];
    int64_t rows = farout_sorter_count(grouping->sorted[side]);
    FAROUT_TRY(farout_mapped_array_open(places, job, (size_t)rows, sizeof(int64_t),
                                        farout_budget_available(job->budget) / 8, error));
    for (int64_t first = 0; first < rows; first += READ_RECORDS) {
        struct grouped_row starts[READ_RECORDS];
        size_t count = min_size((size_t)(rows - first), READ_RECORDS);
        FAROUT_TRY(farout_monitor_check(job->monitor, error));
        FAROUT_TRY(farout_sorter_read_starts(grouping->sorted[side], first, count, starts, error));
        for (size_t i = 0; i < count; i++)
            ((int64_t *)places->items)[starts[i].row] = first + (int64_t)i;
        farout_mapped_array_evict(places);
    }
    return FAROUT_OK;
}

farout_status farout_series_row_after(const struct table *table, int64_t row, int64_t steps,
                                      int64_t *later, farout_error *error)
{
    *later = row + steps;
    if (!table->grouping || steps == 0)
        return FAROUT_OK;
    const struct mapped_array *places = &table->grouping->places[side_of(table)];
    int64_t place = ((const int64_t *)places->items)[row] + steps;
    farout_mapped_array_evict(places);
    return group_row_at(table->grouping->sorted[side_of(table)], place, later, error);
}

/* ---- Making and freeing ---- */

static farout_status sort_side(struct grouping *grouping, enum side side, farout_error *error)
{
    struct table *table = grouping->tables[side];
    FAROUT_TRY(farout_sort_by_group(table, &grouping->sorted[side], error));
    return table->job->series->window ? find_places(grouping, side, error) : FAROUT_OK;
}

/* A store does not say of what type its ids were, so it reads them as the other table does. */
static void share_key_rules(const struct source *queries, struct source *reference)
{
    for (size_t id = 0; reference->store && id < reference->group_ids; id++)
        reference->columns[reference->ids[id]].key_rule =
            queries->columns[queries->ids[id]].key_rule;
}

farout_status farout_grouping_new(struct table *queries, struct table *reference,
                                  farout_error *error)
{
    struct grouping *grouping = queries->grouping = reference->grouping = malloc(sizeof *grouping);
    if (!grouping)
        return FAROUT_FAIL_MEMORY(error);
    *grouping = (struct grouping){.tables = {queries, reference}, .scale = SCALE_NONE};
    spill_start_share(&grouping->list, queries->job, LIST_SHARE);
    share_key_rules(&queries->source, &reference->source);
    FAROUT_TRY(sort_side(grouping, SIDE_REFERENCE, error));
    if (has_two_tables(grouping))
        return sort_side(grouping, SIDE_QUERIES, error);
    grouping->sorted[SIDE_QUERIES] = grouping->sorted[SIDE_REFERENCE];
    return FAROUT_OK;
}

void farout_grouping_free(struct grouping *grouping)
{
    if (!grouping)
        return;
    if (has_two_tables(grouping))
        farout_sorter_free(grouping->sorted[SIDE_QUERIES]);
    farout_sorter_free(grouping->sorted[SIDE_REFERENCE]);
    for (enum side side = 0; side < SIDES; side++) {
        farout_mapped_array_close(&grouping->places[side]);
        grouping->tables[side]->grouping = NULL;
    }
    farout_spill_end(&grouping->list);
    free(grouping);
}

int64_t farout_grouping_spilled_bytes(const struct grouping *grouping)
{
    int64_t bytes = spill_file_bytes(&grouping->list);
    for (enum side side = has_two_tables(grouping) ? 0 : SIDE_REFERENCE; side < SIDES; side++)
        bytes += farout_sorter_spilled_bytes(grouping->sorted[side]) +
                 (int64_t)grouping->places[side].file_bytes;
    return bytes;
}
