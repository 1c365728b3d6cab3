/* Compares those columns as categories, pair by pair, until each has been seen to differ. */
#include "commands/left_out.h"

#include "table/notices.h"
#include "table/semantic_types.h"

#include <inttypes.h>

enum { READ_PAIRS = 256, COLUMNS_NAMED = 8 };

enum side { DUPLICATE, ORIGINAL, SIDES };

struct compared_column {
    size_t index[SIDES]; /* in each side's source */
    uint64_t keys[SIDES];
    enum { SAME_SO_FAR, DIFFERS, UNREADABLE } state;
};

struct comparison {
    struct table *tables[SIDES];
    int64_t rows[SIDES]; /* whose keys the columns hold */
    struct compared_column *columns;
    size_t count, same_so_far;
    struct row_pair example; /* the first pair that differs; its row is NO_ROW until there is one */
};

/* ---- Which columns ---- */

/* An identifier with as many values in its range as there are rows is taken for a row number. */
static bool numbers_the_rows(const struct table *table, size_t c)
{
    const struct source_column *column = &table->source.columns[c];
    const struct verdict *verdict = &table->verdicts[c];
    return column->semantic_type == SEMANTIC_COUNTER ||
           (column->semantic_type == SEMANTIC_IDENTIFIER &&
            (column->roles & ROLE_INDEX ||
             verdict->max - verdict->min + 1 == (double)table->source.rows));
}

static bool is_left_out_unasked(const struct table *table, size_t c)
{
    return table->verdicts[c].fate >= FATE_PARTITION && !numbers_the_rows(table, c) &&
           table->verdicts[c].missing < table->source.rows;
}

static size_t same_column(const struct source *source, const struct source *reference, size_t c)
{
    if (source == reference)
        return c;
    for (size_t own = 0; own < source->file_columns; own++)
        if (strcmp(source->columns[own].name, reference->columns[c].name) == 0)
            return own;
    return NO_COLUMN;
}

/* Without its text a column has only its numbers, which are by position. */
static bool is_readable(const struct source *source, size_t c)
{
    const struct source_column *column = &source->columns[c];
    return has_text(column) || (column->loaded && column->words == 0 && !source->store);
}

static void list_columns(struct comparison *comparison)
{
    const struct table *reference = comparison->tables[ORIGINAL];
    const struct source *source = &comparison->tables[DUPLICATE]->source;
    for (size_t c = 0; c < reference->source.file_columns; c++) {
        size_t own = is_left_out_unasked(reference, c) ? same_column(source, &reference->source, c)
                                                       : NO_COLUMN;
        if (own == NO_COLUMN)
            continue;
        bool readable = is_readable(source, own) && is_readable(&reference->source, c);
        comparison->columns[comparison->count++] =
            (struct compared_column){{own, c}, .state = readable ? SAME_SO_FAR : UNREADABLE};
        comparison->same_so_far += readable;
    }
}

/* ---- Comparing ---- */

static farout_status read_keys(struct comparison *comparison, enum side side, int64_t row,
                               farout_error *error)
{
    struct source *source = &comparison->tables[side]->source;
    if (comparison->rows[side] == row)
        return FAROUT_OK;
    comparison->rows[side] = row;
    for (size_t i = 0; i < comparison->count; i++) {
        struct compared_column *column = &comparison->columns[i];
        struct text text;
        if (column->state != SAME_SO_FAR)
            continue;
        FAROUT_TRY(farout_source_text(source, row, column->index[side], &text, error));
        bool comma = farout_source_notation(source, row, column->index[side]) == NOTATION_COMMA;
        bool is_text = source->columns[column->index[side]].type == VALUE_TEXT;
        column->keys[side] =
            double_bits(farout_key_of_text(text, is_text ? KEYS_BY_TEXT : KEYS_BY_VALUE, comma));
    }
    return FAROUT_OK;
}

static farout_status compare_pair(struct comparison *comparison, struct row_pair pair,
                                  farout_error *error)
{
    FAROUT_TRY(read_keys(comparison, DUPLICATE, pair.row, error));
    FAROUT_TRY(read_keys(comparison, ORIGINAL, pair.neighbor, error));
    for (size_t i = 0; i < comparison->count; i++) {
        struct compared_column *column = &comparison->columns[i];
        if (column->state != SAME_SO_FAR || column->keys[DUPLICATE] == column->keys[ORIGINAL])
            continue;
        column->state = DIFFERS;
        comparison->same_so_far--;
        if (comparison->example.row == NO_ROW)
            comparison->example = pair;
    }
    return FAROUT_OK;
}

static farout_status compare_pairs(struct comparison *comparison, const struct job *job,
                                   const struct sorter *sorter, farout_error *error)
{
    struct row_pair pairs[READ_PAIRS];
    int64_t total = farout_sorter_count(sorter);
    for (int64_t first = 0; first < total && comparison->same_so_far > 0; first += READ_PAIRS) {
        size_t count = min_size((size_t)(total - first), READ_PAIRS);
        FAROUT_TRY(farout_monitor_check(job->monitor, error));
        FAROUT_TRY(farout_sorter_read(sorter, first, count, pairs, error));
        for (size_t i = 0; i < count && comparison->same_so_far > 0; i++)
            FAROUT_TRY(compare_pair(comparison, pairs[i], error));
    }
    return FAROUT_OK;
}

/* ---- Saying so ---- */

static struct sentence describe(const struct comparison *comparison)
{
    struct sentence sentence = {0};
    size_t count = comparison->count - comparison->same_so_far, named = 0;
    bool seen = comparison->example.row != NO_ROW;
    farout_sentence_add(&sentence, "some duplicates %s from their originals in %s left out",
                        seen ? "differ" : "may differ",
                        count == 1 ? "a column that was" : "columns that were");
    for (size_t i = 0; i < comparison->count && named < COLUMNS_NAMED; i++)
        if (comparison->columns[i].state != SAME_SO_FAR)
            farout_sentence_add(
                &sentence, "%s %s", named++ ? "," : ":",
                column_name(comparison->tables[ORIGINAL], comparison->columns[i].index[ORIGINAL])
                    .text);
    if (count > named)
        farout_sentence_add(&sentence, " and %zu more", count - named);
    if (seen)
        farout_sentence_add(&sentence, " (row %" PRId64 " from row %" PRId64 ", for one)",
                            comparison->example.row, comparison->example.neighbor);
    return sentence;
}

static bool is_embedding(const struct table *table)
{
    size_t first = table->categorical_count;
    return table->used_count >= first + WIDE_VECTOR &&
           farout_same_vector(&table->source, table->used[first],
                              table->used[first + WIDE_VECTOR - 1]);
}

static farout_status report(const struct table *table, struct sentence doubt, const char *advice,
                            bool refuses, farout_error *error)
{
    if (refuses)
        return FAROUT_FAIL(error, FAROUT_ERROR_GUARD, "%s: %s; nothing was written. %s",
                           farout_table_name(table), doubt.text, advice);
    farout_monitor_notice(table->job->monitor, "%s", doubt.text);
    return FAROUT_OK;
}

/* A column of text that was read as numbers may have held integers too. */
static farout_status check_long_integers(const struct table *table, bool refuses,
                                         farout_error *error)
{
    for (size_t j = table->categorical_count; j < table->used_count; j++) {
        const struct source_column *column = used_column(table, j);
        const struct verdict *verdict = &table->verdicts[table->used[j]];
        double largest = max_real(-verdict->min, verdict->max);
        if (!(largest >= 0x1p53 && largest <= 0x1p64) ||
            (!column->guessed && (column->type == VALUE_FLOAT32 || column->type == VALUE_FLOAT64)))
            continue;
        struct sentence doubt = {0};
        farout_sentence_add(&doubt,
                            "duplicates may differ from their originals in the last digits of "
                            "column %s, since its numbers are compared as float64",
                            column_name(table, table->used[j]).text);
        return report(table, doubt, "Name it in --by to compare every digit, or give --radius 0",
                      refuses, error);
    }
    return FAROUT_OK;
}

farout_status farout_left_out_check(struct job *job, struct tables tables,
                                    const struct sorter *pairs, bool removes, farout_error *error)
{
    if (!job->compares_left_out || farout_sorter_count(pairs) == 0)
        return FAROUT_OK;
    struct comparison comparison = {
        {tables.queries, tables.reference}, {NO_ROW, NO_ROW}, .example.row = NO_ROW};
    bool refuses = removes && !is_embedding(tables.reference);
    size_t most = 0;
    for (size_t c = 0; c < tables.reference->source.file_columns; c++)
        most += is_left_out_unasked(tables.reference, c);
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, comparison.columns, most, error));
    list_columns(&comparison);
    farout_status status = compare_pairs(&comparison, job, pairs, error);
    if (status == FAROUT_OK && comparison.same_so_far < comparison.count)
        status = report(tables.queries, describe(&comparison),
                        "Name a column in --by to compare it, or in --id or --exclude to ignore it",
                        refuses, error);
    farout_release(comparison.columns);
    FAROUT_TRY(status);
    return check_long_integers(tables.reference, refuses, error);
}
