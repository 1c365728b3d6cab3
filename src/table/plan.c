/* Gives each column its fate from one scan of the loaded columns, and then calls on the other
 * steps. Gaps, categories, a label whose values span 32 or more, and deviations of values beyond
 * 10^±120 each take one more pass. Robust scaling takes two or three more and a sample, or several
 * times that under a very small budget. */
#include "table/plan.h"

#include "job/settings/columns.h"
#include "job/settings/series.h"
#include "source/suggestions.h"
#include "table/advice.h"
#include "table/categories.h"
#include "table/gaps.h"
#include "table/notices.h"
#include "table/position.h"
#include "table/scaling.h"
#include "table/semantic_types.h"

#include <inttypes.h>

/* A column of numbers and words is taken for text, and not for numbers with mistakes among them, if
 * most of it is words, or if it has this many and they are this share of its values. */
enum { MANY_WORDS = 10 };
#define MANY_WORDS_SHARE 0.05

/* ---- Columns ---- */

static enum fate fate_of(const struct table *table, const struct source_column *column,
                         int64_t missing, int64_t empty_rows)
{
    if (column->semantic_type)
        return FATE_NO_MEASUREMENT;
    if (column->roles & ROLE_PARTITION && !table->job->columns->columns &&
        !table->source.reference.source &&
        !(column->roles & (ROLE_CATEGORICAL | ROLE_ID | ROLE_UNWANTED)))
        return FATE_PARTITION;
    if (column->roles & ROLES_UNUSED)
        return column->roles & ROLE_ID         ? FATE_ID
               : column->roles & ROLE_EXCLUDED ? FATE_EXCLUDED
                                               : FATE_ROW_LABELS;
    if (column->roles & ROLE_CHOSEN && !(column->roles & ROLE_CATEGORICAL))
        return column->words > 0 || !column->loaded ? FATE_REFUSED : FATE_USED;

    double rows = (double)table->source.rows, words = (double)column->words;
    bool sparse = (double)(missing - empty_rows) / rows > table->job->table->max_missing ||
                  missing == table->source.rows;
    if (column->roles & ROLE_CATEGORICAL)
        return sparse && !(column->roles & ROLE_CHOSEN) ? FATE_SPARSE : FATE_CATEGORICAL;
    if (!column->loaded && !column->guessed)
        return column->type == VALUE_OTHER ? FATE_OTHER : FATE_TEXT;
    double numbers = rows - (double)missing - words;
    if (words > numbers || (words >= MANY_WORDS && words > MANY_WORDS_SHARE * (words + numbers)))
        return FATE_TEXT;
    if (sparse)
        return FATE_SPARSE;
    return words > 0 ? FATE_REFUSED : column->loaded ? FATE_USED : FATE_TEXT;
}

static void use_columns_with(struct table *table, enum fate fate)
{
    for (size_t c = 0; c < table->source.column_count; c++)
        if (table->verdicts[c].fate == fate)
            table->used[table->used_count++] = c;
}

/* In a series, rows that are empty in every measurement are gaps, and do not count toward
 * --max-missing. Returns the most such rows that there can be. */
static int64_t count_empty_rows(const struct table *table)
{
    const struct source *source = &table->source;
    int64_t fewest = table->job->series->window ? source->rows : 0;
    for (size_t c = 0; c < source->column_count; c++)
        if (table->verdicts[c].missing < fewest && source->columns[c].loaded &&
            !(source->columns[c].roles & ROLE_GROUP) && !farout_suggested_type(source, c))
            fewest = table->verdicts[c].missing;
    return fewest < source->rows ? fewest : 0;
}

static void decide_fates(struct table *table)
{
    int64_t empty_rows = count_empty_rows(table);
    for (size_t c = 0; c < table->source.column_count; c++)
        table->verdicts[c].fate =
            fate_of(table, &table->source.columns[c], table->verdicts[c].missing, empty_rows);
}

static void list_used_columns(struct table *table)
{
    table->used_count = 0;
    use_columns_with(table, FATE_CATEGORICAL);
    table->categorical_count = table->used_count;
    use_columns_with(table, FATE_USED);
    if (table->used_count == 2 && used_column(table, 1)->roles & ROLE_LATITUDE) {
        size_t latitude = table->used[1];
        table->used[1] = table->used[0];
        table->used[0] = latitude;
    }
}

/* Scans every loaded column. `summaries` gets an entry for each, by its slot. */
static farout_status summarise_loaded(struct table *table, struct summary *summaries,
                                      farout_error *error)
{
    const struct source *source = &table->source;
    table->gaps = GAPS_KEEP;
    table->used_count = table->categorical_count = 0;
    for (size_t c = 0; c < source->column_count; c++)
        if (source->columns[c].loaded)
            table->used[table->used_count++] = c;
    if (table->used_count > 0)
        FAROUT_TRY(farout_summarise(table, false, summaries, error));

    for (size_t c = 0; c < source->column_count; c++) {
        const struct source_column *column = &source->columns[c];
        struct verdict verdict = {.missing = column->gaps - column->words, .min = NAN, .max = NAN};
        if (column->loaded) {
            const struct summary *summary = &summaries[column->slot];
            verdict.missing = source->rows - summary->count - column->words;
            verdict.min = summary->min;
            verdict.max = summary->max;
        }
        table->verdicts[c] = verdict;
    }
    return FAROUT_OK;
}

static farout_status refuse_words(const struct source_column *column, farout_error *error)
{
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                       "%s is not a number (%" PRId64 " such cell%s in the column); if it means a "
                       "missing value, give it to --na, or else see --exclude, --categorical, "
                       "--decimal and --header",
                       column->first_word ? column->first_word : column->name, column->words,
                       column->words == 1 ? "" : "s");
}

static farout_status check_columns(const struct table *table, farout_error *error)
{
    for (size_t c = 0; c < table->source.column_count; c++) {
        const struct source_column *column = &table->source.columns[c];
        enum fate fate = table->verdicts[c].fate;
        if (fate == FATE_REFUSED)
            return refuse_words(column, error);
        if ((fate != FATE_USED && fate != FATE_CATEGORICAL) ||
            table->verdicts[c].missing < table->source.rows)
            continue;
        FAROUT_TRY(farout_gaps_guard(table, 0, error));
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s: column %s is missing in every row, so no row is left",
                           farout_table_name(table), column->name);
    }
    if (table->used_count == 0)
        return farout_refuse_no_columns(table, error);
    farout_notice_left_out(table);
    return FAROUT_OK;
}

/* ---- The whole plan ---- */

static void settle_shape(struct table *table)
{
    bool single =
        table->gaps != GAPS_FILL && table->categorical_count == 0 && !uses_derived_column(table);
    for (size_t i = 0; i < table->source.part_count; i++)
        single &= table->source.parts[i].rows == 0 || table->source.parts[i].fits_float ||
                  farout_value_fits_float(table->source.parts[i].layout.type);
    table->gathered_type = single ? FAROUT_FLOAT32 : FAROUT_FLOAT64;
    table->shape.type = finished_type(table);
    table->shape.columns = has_positions(table) ? POSITION_COLUMNS
                                                : farout_categories_width(table) +
                                                      table->used_count - table->categorical_count;
    table->shape.keys = farout_categories_keys(table);
}

bool farout_plan_presume(struct table *table)
{
    table->gaps = GAPS_UNEXPECTED;
    decide_fates(table);
    list_used_columns(table);
    bool settled =
        farout_scaling_choose(table) && table->used_count > 0 && table->categorical_count == 0;
    settled &= !table->source.parsed;       /* a scan is cheap beside that */
    settled &= !uses_derived_column(table); /* which often has gaps */
    settled &= farout_scaling_take_weights(table, NULL) == FAROUT_OK;
    settled &= !has_positions(table) || table->used_count == 2;
    settle_shape(table);
    return settled;
}

static farout_status plan(struct table *table, struct summary *all_summaries,
                          struct summary *summaries, farout_error *error)
{
    FAROUT_TRY(summarise_loaded(table, all_summaries, error));
    decide_fates(table);
    FAROUT_TRY(farout_semantic_types_find(table, all_summaries, error));
    list_used_columns(table);
    for (size_t j = 0; j < table->used_count; j++)
        summaries[j] = all_summaries[used_column(table, j)->slot];
    if (!table->inspecting) {
        FAROUT_TRY(check_columns(table, error));
        FAROUT_TRY(farout_scaling_take_weights(table, error));
        farout_notice_sentinels(table, all_summaries);
    }
    bool settled = farout_scaling_choose(table);
    FAROUT_TRY(farout_gaps_settle(table, summaries, error));
    FAROUT_TRY(farout_scaling_decide(table, summaries, error));
    if (table->inspecting)
        return FAROUT_OK;
    if (table->categorical_count > 0)
        FAROUT_TRY(farout_categories_find(table, error));
    if (!settled && table->scaling.kind != SCALE_NONE)
        FAROUT_TRY(farout_scaling_fit(table, summaries, error));
    settle_shape(table);
    return FAROUT_OK;
}

/* ---- A table like another ---- */

void farout_plan_expect_others(struct table *reference)
{
    if (reference->categories)
        reference->categories->listed.open = true;
    settle_shape(reference);
}

static farout_status plan_like(struct table *table, struct table *reference,
                               struct summary *summaries, farout_error *error)
{
    const struct source *source = &table->source;
    FAROUT_TRY(summarise_loaded(table, summaries, error));
    decide_fates(table);
    for (size_t c = 0; c < source->column_count; c++)
        if (table->verdicts[c].fate == FATE_REFUSED)
            return refuse_words(&source->columns[c], error);
    table->used_count = reference->used_count;
    table->categorical_count = reference->categorical_count;
    memcpy(table->used, source->matches, table->used_count * sizeof *table->used);
    farout_notice_sentinels(table, summaries);

    table->scaling.kind = SCALE_NONE; /* so that no statistics are taken for it */
    FAROUT_TRY(farout_gaps_settle_like(table, reference, summaries, error));
    farout_scaling_copy(table, reference);
    farout_plan_expect_others(reference);
    if (reference->categories) {
        FAROUT_TRY(FAROUT_ALLOCATE(table->job->budget, table->categories, 1, error));
        *table->categories = *reference->categories;
    }
    settle_shape(table);
    return FAROUT_OK;
}

farout_status farout_plan_scan(struct table *table, struct table *reference, farout_error *error)
{
    size_t loaded = table->source.loaded_count, count = reference ? loaded : 2 * loaded;
    struct summary *summaries;
    FAROUT_TRY(FAROUT_ALLOCATE(table->job->budget, summaries, count, error));
    table->scanned = true;
    farout_status status = reference ? plan_like(table, reference, summaries, error)
                                     : plan(table, summaries, summaries + loaded, error);
    farout_release(summaries);
    return status;
}
