/* A name suggests a semantic type, and the pattern of the values confirms it. Only names and values
 * count, never the types that a file declares, so a table gives the same columns in
 * every format. */
#include "table/semantic_types.h"

#include "job/settings/series.h"
#include "source/suggestions.h"
#include "table/grouping/patterns.h"
#include "table/scan.h"

enum { FEWEST_COUNTED = 5, MOST_CLASSES = 32 };

const char *farout_semantic_type_name(enum semantic_type semantic_type)
{
    static const char *const names[] = {[SEMANTIC_IDENTIFIER] = "identifier",
                                        [SEMANTIC_COUNTER] = "counter",
                                        [SEMANTIC_TIME] = "time",
                                        [SEMANTIC_LABEL] = "label"};
    return names[semantic_type];
}

/* ---- Counting classes ---- */

/* Distinct values, up to one more than a label may have. */
struct classes {
    size_t count;
    double values[MOST_CLASSES + 1];
};

static farout_status add_classes(void *context, const void *items, size_t count,
                                 farout_error *error)
{
    (void)error;
    struct classes *classes = context;
    const double *values = items;
    for (size_t i = 0; i < count && classes->count <= MOST_CLASSES; i++) {
        size_t known = 0;
        while (known < classes->count && classes->values[known] != values[i])
            known++;
        if (known == classes->count && isfinite(values[i]))
            classes->values[classes->count++] = values[i];
    }
    return FAROUT_OK;
}

static farout_status visit_classes(void *context, const struct block *block, farout_error *error)
{
    return add_classes((struct classes *)context + block->worker, block->values, block->count,
                       error);
}

static farout_status count_classes(struct table *table, size_t column, size_t *count,
                                   farout_error *error)
{
    struct job *job = table->job;
    struct classes *found, all = {0};
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, found, job->threads, error));
    table->used[0] = column;
    table->used_count = 1;
    struct visitor visitor = {.phase = "counting labels", .context = found, .visit = visit_classes};
    farout_status status = farout_scan(table, &visitor, error);
    for (size_t worker = 1; worker < job->threads; worker++)
        add_classes(found, found[worker].values, found[worker].count, NULL);
    if (status == FAROUT_OK)
        status = farout_comm_gather(table->source.comm, found->values, found->count,
                                    sizeof *found->values, add_classes, &all, error);
    farout_release(found);
    *count = all.count;
    return status;
}

/* ---- Values ---- */

static farout_status is_label(struct table *table, size_t column, const struct summary *summary,
                              bool *label, farout_error *error)
{
    size_t classes = 0;
    if (!summary->pattern.fractional && summary->max - summary->min >= MOST_CLASSES)
        FAROUT_TRY(count_classes(table, column, &classes, error));
    *label = !summary->pattern.fractional && classes <= MOST_CLASSES;
    return FAROUT_OK;
}

static bool is_counter(const struct summary *summary)
{
    return summary->count >= FEWEST_COUNTED && !summary->pattern.fractional &&
           !summary->pattern.uneven;
}

/* Whether a column of a series is a field of its times, such as the hour, which falls once a day.
 * `hours`, `min` and `second` name measurements too, so they need the next larger field as well. */
static bool is_time_part(const struct source *source, const char *name,
                         const struct summary *summary)
{
    static const double largest[] = {[PART_MONTH] = 12,
                                     [PART_DAY] = 366,
                                     [PART_HOUR] = 24,
                                     [PART_MINUTE] = 59,
                                     [PART_SECOND] = 60};
    enum time_part part = farout_name_time_part(name);
    if (!source->job->series->window || part <= PART_YEAR || summary->pattern.fractional ||
        summary->min < 0 || summary->max > largest[part])
        return false;
    bool found = part <= PART_HOUR && !farout_name_may_be_time(name);
    for (size_t c = 0; c < source->file_columns && !found; c++)
        found = farout_name_time_part(source->columns[c].name) == part - 1;
    return found;
}

/* With --by, a time or a counter may start again in each group. */
static farout_status find_type_in_groups(struct table *table, size_t index,
                                         enum semantic_type suggested,
                                         const struct summary *summary, farout_error *error)
{
    struct source_column *column = &table->source.columns[index];
    bool time = suggested == SEMANTIC_TIME, rises = false;
    if (time || (!summary->pattern.fractional && !farout_vector_name_length(column->name)))
        FAROUT_TRY(farout_rises_in_groups(table, index, time ? RISE_ANY : RISE_EVEN, FEWEST_COUNTED,
                                          &rises, error));
    if (rises)
        column->semantic_type = time ? SEMANTIC_TIME : SEMANTIC_COUNTER;
    return FAROUT_OK;
}

/* A few words among an identifier's numbers, as in C536379, are no mistake. */
static farout_status find_semantic_type(struct table *table, size_t index,
                                        const struct summary *all_summaries, farout_error *error)
{
    struct source_column *column = &table->source.columns[index];
    enum semantic_type suggested = farout_suggested_type(&table->source, index);
    enum fate fate = table->verdicts[index].fate;
    if (suggested && column->roles & ROLE_INDEX) {
        column->semantic_type = suggested;
        return FAROUT_OK;
    }
    if (fate != FATE_USED && !(fate == FATE_REFUSED && suggested == SEMANTIC_IDENTIFIER))
        return FAROUT_OK;

    const struct summary *summary = &all_summaries[column->slot];
    bool confirmed =
        (suggested == SEMANTIC_IDENTIFIER && !summary->pattern.fractional) ||
        (suggested == SEMANTIC_TIME &&
         (!summary->pattern.falls || is_time_part(&table->source, column->name, summary)));
    if (suggested == SEMANTIC_LABEL)
        FAROUT_TRY(is_label(table, index, summary, &confirmed, error));
    if (confirmed)
        column->semantic_type = suggested;
    else if (is_counter(summary) && !farout_vector_name_length(column->name))
        column->semantic_type = SEMANTIC_COUNTER;
    else if (table->source.group_ids > 0)
        return find_type_in_groups(table, index, suggested, summary, error);
    return FAROUT_OK;
}

/* If every usable column has a semantic type, the last of them stays, and an identifier only if
 * there is no other. */
static void keep_one_column(struct table *table)
{
    struct source_column *kept = NULL;
    for (size_t c = 0; c < table->source.column_count; c++) {
        struct source_column *column = &table->source.columns[c];
        enum fate fate = table->verdicts[c].fate;
        if (fate != FATE_USED && fate != FATE_CATEGORICAL)
            continue;
        if (!column->semantic_type)
            return;
        if (!kept || column->semantic_type != SEMANTIC_IDENTIFIER ||
            kept->semantic_type == SEMANTIC_IDENTIFIER)
            kept = column;
    }
    if (kept)
        kept->semantic_type = SEMANTIC_NONE;
}

/* ---- An embedding ---- */

bool farout_same_vector(const struct source *source, size_t one, size_t other)
{
    const char *name = source->columns[one].name, *other_name = source->columns[other].name;
    size_t length = farout_vector_name_length(name);
    return length > 0 && length == farout_vector_name_length(other_name) &&
           memcmp(name, other_name, length) == 0;
}

static bool is_embedding(const struct source *source, const struct summary *all_summaries,
                         size_t first, size_t end)
{
    size_t elements = 0;
    bool fractional = false;
    for (size_t c = first; c < end; c++) {
        if (!source->columns[c].loaded || !farout_is_undecided(source, c))
            continue;
        elements++;
        fractional |= all_summaries[source->columns[c].slot].pattern.fractional;
    }
    return elements >= WIDE_VECTOR && fractional;
}

/* The columns of the only wide vector of floats, or an empty range. */
static struct range find_embedding(const struct source *source, const struct summary *all_summaries)
{
    struct range found = {0, 0};
    for (size_t first = 0, end = 1; first < source->file_columns; first = end++) {
        while (end < source->file_columns && farout_same_vector(source, first, end))
            end++;
        if (!is_embedding(source, all_summaries, first, end))
            continue;
        if (range_length(found) > 0)
            return (struct range){0, 0};
        found = (struct range){(int64_t)first, (int64_t)end};
    }
    return found;
}

/* However many rows lack the vector, it is those rows that go, and not the vector. */
static void use_embedding_alone(struct table *table, struct range vector)
{
    struct verdict *verdicts = table->verdicts;
    int64_t lacking = table->source.rows;
    for (int64_t c = vector.first; c < vector.end; c++)
        if (farout_is_undecided(&table->source, (size_t)c) && verdicts[c].missing < lacking)
            lacking = verdicts[c].missing;
    for (size_t c = 0; c < table->source.column_count; c++) {
        enum fate *fate = &verdicts[c].fate;
        bool element = (int64_t)c >= vector.first && (int64_t)c < vector.end;
        if (!farout_is_undecided(&table->source, c))
            continue;
        if (element && *fate == FATE_SPARSE && verdicts[c].missing == lacking)
            *fate = FATE_USED;
        else if (!element && (*fate == FATE_USED || *fate == FATE_REFUSED))
            *fate = FATE_BESIDE_VECTOR;
    }
}

farout_status farout_semantic_types_find(struct table *table, const struct summary *all_summaries,
                                         farout_error *error)
{
    struct source *source = &table->source;
    for (size_t c = 0; c < source->file_columns; c++)
        if (farout_is_undecided(source, c))
            FAROUT_TRY(find_semantic_type(table, c, all_summaries, error));
    struct range embedding = find_embedding(source, all_summaries);
    if (range_length(embedding) > 0)
        use_embedding_alone(table, embedding);
    keep_one_column(table);
    for (size_t c = 0; c < source->file_columns; c++)
        if (source->columns[c].semantic_type)
            table->verdicts[c].fate = FATE_NO_MEASUREMENT;
    return FAROUT_OK;
}
