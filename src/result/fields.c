/* Completes a result's fields: names its ids and extra columns, and copies the ids from the
 * tables. */
#include "base/numbers.h"
#include "job/settings/output.h"
#include "result/result.h"
#include "table/grouping/grouping.h"

#include <stdlib.h>

/* Where some of the id columns come from. */
struct id_source {
    const char *field, *prefix; /* the field that has the row numbers, and the start of the names */
    struct table *table;
    size_t first_id, columns;
    int64_t shift; /* the ids are of the row that comes so much later in its series */
    bool by_rank;  /* an entry of a rank above 1 has the same ids as the one before */
};

/* JSON and NPY need distinct names, so an id column called "score" becomes "id_score". */
static farout_status add_text_field(farout_result *result, const char *prefix, const char *wanted,
                                    farout_error *error)
{
    char *name;
    if (asprintf(&name, "%s%s", prefix, wanted) < 0)
        name = NULL;
    while (name && (!*name || farout_result_field(result, name) < result->width)) {
        char *taken = name;
        if (asprintf(&name, "id_%s", taken) < 0)
            name = NULL;
        free(taken);
    }
    if (!name)
        return FAROUT_FAIL_MEMORY(error);
    result->fields[result->width++] = (struct field){name, FIELD_TEXT};
    return FAROUT_OK;
}

/* The extra columns take their names before the ids do, since programs look for them by name. */
static farout_status add_extra_fields(farout_result *result, farout_error *error)
{
    for (size_t i = 0; result->extra && i < result->extra->width; i++) {
        struct field field = result->extra->fields[i];
        if (field.type == FIELD_TEXT)
            FAROUT_TRY(add_text_field(result, "", field.name, error));
        else if ((field.name = strdup(field.name)))
            result->fields[result->width++] = field;
        else
            return FAROUT_FAIL_MEMORY(error);
    }
    return FAROUT_OK;
}

static void move_before_extra(farout_result *result)
{
    size_t passed = extra_columns_width(result->extra);
    struct field last = result->fields[result->width - 1];
    struct field *place = result->fields + result->width - 1 - passed;
    memmove(place + 1, place, passed * sizeof *place);
    *place = last;
}

/* The rows of the next MOST_ENTRIES entries, or of as many as are left. */
static farout_status read_rows(const farout_result *result, struct id_source source, int64_t first,
                               int64_t *rows, farout_error *error)
{
    size_t count = min_size((size_t)(result->count - first), MOST_ENTRIES);
    FAROUT_TRY(farout_result_integers(result, source.field, first, (int64_t)count, rows, error));
    int64_t ranks[MOST_ENTRIES];
    if (source.by_rank)
        FAROUT_TRY(farout_result_integers(result, "rank", first, (int64_t)count, ranks, error));
    for (size_t i = 0; i < count; i++)
        if (source.by_rank && i > 0 && ranks[i] > 1)
            rows[i] = rows[i - 1];
        else
            FAROUT_TRY(
                farout_series_row_after(source.table, rows[i], source.shift, &rows[i], error));
    return FAROUT_OK;
}

/* Names the result's rows to the table, unless they are so many that it may as well read all
 * ids. */
static farout_status expect_ids(const farout_result *result, struct id_source source,
                                farout_error *error)
{
    struct budget *budget = result->job.budget;
    size_t count = (size_t)result->count;
    if (result->count > farout_table_input_rows(source.table) / 4 ||
        count > farout_budget_available(budget) / 16 / sizeof(int64_t))
        return FAROUT_OK;
    int64_t *rows;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, rows, count, error));
    farout_status status = FAROUT_OK;
    for (size_t first = 0; first < count && status == FAROUT_OK; first += MOST_ENTRIES)
        status = read_rows(result, source, (int64_t)first, rows + first, error);
    if (status == FAROUT_OK)
        status = farout_table_expect_ids(source.table, rows, count, error);
    farout_release(rows);
    return status;
}

static farout_status copy_ids(const farout_result *result, struct id_source source,
                              struct ids **ids, farout_error *error)
{
    FAROUT_TRY(farout_ids_new(source.table, source.first_id, source.columns, ids, error));
    farout_monitor_phase(result->job.monitor, "looking up ids", "rows", result->count);
    FAROUT_TRY(expect_ids(result, source, error));
    for (int64_t first = 0; first < result->count; first += MOST_ENTRIES) {
        int64_t rows[MOST_ENTRIES];
        size_t count = min_size((size_t)(result->count - first), MOST_ENTRIES);
        FAROUT_TRY(read_rows(result, source, first, rows, error));
        FAROUT_TRY(farout_ids_append(*ids, source.table, rows, count, error));
        farout_monitor_advance(result->job.monitor, (int64_t)count);
    }
    return farout_ids_flush(*ids, error);
}

/* ---- Types ---- */

/* Gives the type of one of the reference's ids to its field for each explained neighbour. */
static farout_status type_neighbors(farout_result *result, struct source *reference, size_t id,
                                    const struct id_type *known, farout_error *error)
{
    const struct extra_columns *extra = result->extra;
    struct id_type *first = result->id_types + result->width - extra->width +
                            extra->causes * extra->cause_width + NEIGHBOR_FIELDS + id;
    if (!known)
        FAROUT_TRY(farout_id_type(reference, reference->ids[id], first, error));
    for (size_t n = 0; n < extra->neighbors; n++)
        first[n * extra->neighbor_width] = known ? *known : *first;
    return FAROUT_OK;
}

/* A kind's own text is a label of the reference. Finding a type may take a pass over the rows, so
 * that of the queries' ids serves wherever they appear again. */
static farout_status type_fields(farout_result *result, struct tables tables,
                                 const struct id_source *sources, size_t count, farout_error *error)
{
    struct source *reference = &tables.reference->source;
    struct id_type *type = result->id_types = calloc(result->width, sizeof *type);
    if (!type)
        return FAROUT_FAIL_MEMORY(error);
    for (size_t i = 0; i < result->kind.width; i++, type++)
        if (result->fields[i].type == FIELD_TEXT && reference->label != NO_COLUMN)
            FAROUT_TRY(farout_id_type(reference, reference->ids[reference->label], type, error));

    const struct id_type *of_queries = type;
    size_t known = 0; /* of the queries' ids, which come first and in order */
    for (const struct id_source *from = sources; from < sources + count; from++) {
        struct source *source = &from->table->source;
        bool own = from->table == tables.queries;
        for (size_t id = from->first_id; id < from->first_id + from->columns; id++, type++) {
            if (own && id < known) {
                *type = of_queries[id];
                continue;
            }
            FAROUT_TRY(farout_id_type(source, source->ids[id], type, error));
            known += own;
        }
    }
    bool has_neighbors = result->extra && result->extra->neighbors > 0;
    for (size_t id = 0; has_neighbors && id < reference->shown_ids; id++)
        FAROUT_TRY(type_neighbors(result, reference, id,
                                  tables_differ(tables) ? NULL : &of_queries[id], error));
    return FAROUT_OK;
}

/* ---- All the fields ---- */

/* Lists the sources that have columns, and returns their number. The rows of an entry are all in
 * one group, so its columns come once. */
static size_t list_sources(const farout_result *result, struct tables tables, int64_t window,
                           struct id_source sources[ID_SOURCES])
{
    size_t groups = tables.queries->source.group_ids, width = result->kind.width, count = 0;
    bool by_rank = result->job.table->per_group && farout_result_field(result, "rank") < width;
    bool has_original = farout_result_field(result, "original") < width;
    struct id_source all[ID_SOURCES] = {
        {"row", "", tables.queries, .by_rank = by_rank},
        {"row", window ? "first_" : "", tables.queries, .first_id = groups},
        {"neighbor", "neighbor_", tables.reference, .first_id = groups}};
    if (window)
        all[2] = (struct id_source){"row", "last_", tables.queries, groups, .shift = window - 1};
    else if (has_original)
        all[2] = (struct id_source){"original", "original_", tables.reference, .first_id = groups};
    for (size_t i = 0; i < ID_SOURCES; i++) {
        all[i].columns = i == 0 ? groups : farout_table_id_count(all[i].table) - groups;
        if (all[i].columns > 0 && farout_result_field(result, all[i].field) < width)
            sources[count++] = all[i];
    }
    return count;
}

farout_status farout_result_add_fields(farout_result *result, struct tables tables, int64_t window,
                                       struct search_stats *stats, farout_error *error)
{
    const struct result_kind *kind = &result->kind;
    size_t most = kind->width + extra_columns_width(result->extra) +
                  2 * farout_table_id_count(tables.queries) +
                  farout_table_id_count(tables.reference);
    result->fields = malloc(most * sizeof *result->fields);
    if (!result->fields)
        return FAROUT_FAIL_MEMORY(error);
    memcpy(result->fields, kind->fields, kind->width * sizeof *kind->fields);
    result->width = kind->width;
    FAROUT_TRY(add_extra_fields(result, error));

    struct id_source sources[ID_SOURCES];
    size_t count = list_sources(result, tables, window, sources);
    for (size_t i = 0; i < count; i++) {
        struct id_source source = sources[i];
        for (size_t id = source.first_id; id < source.first_id + source.columns; id++) {
            FAROUT_TRY(add_text_field(result, source.prefix, farout_table_id_name(source.table, id),
                                      error));
            move_before_extra(result);
        }
        FAROUT_TRY(copy_ids(result, source, &result->ids[i], error));
        stats->spilled_bytes += spill_file_bytes(&result->ids[i]->chunks);
    }
    bool text_ids = result->job.output->text_ids; /* only the first rank knows the format */
    FAROUT_TRY(farout_comm_any(tables.queries->source.comm, &text_ids, error));
    return text_ids ? FAROUT_OK : type_fields(result, tables, sources, count, error);
}
