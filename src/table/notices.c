/* What the user should know about a table's columns: which were left out, and which may spoil the
 * distances. */
#include "base/numbers.h"
#include "table/cleaned.h"
#include "table/encoding.h"
#include "table/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

enum { COLUMNS_NAMED = 8 };

struct sentence {
    char text[900];
    size_t length;
};

static FAROUT_PRINTF(2, 3) void say(struct sentence *sentence, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence->text + sentence->length, sizeof sentence->text - sentence->length, format,
              arguments);
    va_end(arguments);
    sentence->length += strlen(sentence->text + sentence->length);
}

static struct excerpt name_of(const struct table *table, size_t column)
{
    const char *name = table->source.columns[column].name;
    return farout_excerpt((struct text){name, strlen(name)});
}

/* ---- Columns left out ---- */

/* A nameless column with nothing in it is what a separator at the end of each line makes. */
static bool is_reported(const struct table *table, size_t column, enum fate fate)
{
    const struct source *source = &table->source;
    return table->verdicts[column].fate == fate &&
           !(table->verdicts[column].missing == source->rows && column > 0 &&
             column + 1 == source->file_columns && source->columns[column].guessed &&
             !source->columns[column].named);
}

static size_t say_left_out(const struct table *table, enum fate fate, struct sentence *sentence)
{
    const struct source *source = &table->source;
    size_t count = 0, named = 0;
    for (size_t c = 0; c < source->column_count; c++)
        count += is_reported(table, c, fate);
    if (count == 0)
        return 0;

    const char *plural = count == 1 ? "" : "s";
    if (fate == FATE_ROW_LABELS)
        say(sentence, "the row labels in the column that has no name");
    else if (fate == FATE_TEXT)
        say(sentence, "%zu text column%s", count, plural);
    else if (fate == FATE_OTHER)
        say(sentence, "%zu column%s of neither numbers nor text", count, plural);
    else
        say(sentence, "%zu column%s with more than %g%% missing (--max-missing)", count, plural,
            100 * table->job->options->max_missing);
    for (size_t c = 0; c < source->column_count && named < COLUMNS_NAMED; c++) {
        if (!is_reported(table, c, fate))
            continue;
        say(sentence, "%s %s", named++ ? "," : ":", name_of(table, c).text);
        if (fate == FATE_SPARSE)
            say(sentence, " (%.3g%%)",
                100 * (double)table->verdicts[c].missing / (double)source->rows);
    }
    if (count > named)
        say(sentence, " and %zu more", count - named);
    return count;
}

/* A column of mostly numbers is likely to be wanted, so say why it is text. */
static void notice_mixed_columns(const struct table *table)
{
    for (size_t c = 0, named = 0; c < table->source.column_count && named < COLUMNS_NAMED; c++) {
        const struct source_column *column = &table->source.columns[c];
        int64_t numbers = table->source.rows - table->verdicts[c].missing - column->words;
        if (table->verdicts[c].fate != FATE_TEXT || !column->first_word || numbers < column->words)
            continue;
        named++;
        farout_monitor_notice(table->job->monitor,
                              "%s is one of %" PRId64 " words among %" PRId64
                              " numbers; if they mean missing values, give them to --na",
                              column->first_word, column->words, numbers);
    }
}

void farout_notice_left_out(const struct table *table, enum fate fate)
{
    struct sentence sentence = {0};
    if (say_left_out(table, fate, &sentence) > 0)
        farout_monitor_notice(table->job->monitor, "left out %s", sentence.text);
    if (fate == FATE_TEXT)
        notice_mixed_columns(table);
}

farout_status farout_refuse_no_columns(const struct table *table, farout_error *error)
{
    struct sentence reasons = {0};
    for (enum fate fate = FATE_ROW_LABELS; fate <= FATE_SPARSE; fate++) {
        struct sentence reason = {0};
        if (say_left_out(table, fate, &reason) > 0)
            say(&reasons, "; left out %s", reason.text);
    }
    for (size_t c = 0; c < table->source.column_count; c++) {
        const char *word = table->source.columns[c].first_word;
        if (word && table->verdicts[c].fate == FATE_TEXT) {
            say(&reasons, "; %s is not a number (see --categorical, --delimiter and --decimal)",
                word);
            break;
        }
    }
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s has no numeric column left%s",
                       farout_table_name(table),
                       reasons.length ? reasons.text : " after --columns, --exclude and --id");
}

/* ---- Hints ---- */

enum {
    SAMPLE_RUNS = 16, /* of neighbouring rows, which cost one read each */
    RUN_ROWS = 16,
    SAMPLE_VALUES = 1 << 15,
    FEWEST_ROWS = 20,
    MOST_DOMINANT = 3
};

struct sample {
    size_t rows, width;
    double *values;
    int64_t numbers[SAMPLE_RUNS * RUN_ROWS];
    double *shares; /* of each column in the total variance */
};

static farout_status take_sample(struct table *table, struct sample *sample, size_t run_rows,
                                 farout_error *error)
{
    const struct source *source = &table->source;
    size_t positions = (size_t)source->all_positions, width = sample->width;
    size_t runs = min_size(SAMPLE_RUNS, divide_up(positions, run_rows));
    for (size_t run = 0; run < runs; run++) {
        size_t first = part_start(positions, runs, run), start = sample->rows;
        size_t count = min_size(run_rows, part_start(positions, runs, run + 1) - first);
        struct range held = held_range(source, (int64_t)first - source->origin, (int64_t)count);
        count = (size_t)range_length(held);
        struct target target = {table->used, width, sample->values + start * width, FAROUT_FLOAT64,
                                width};
        FAROUT_TRY(farout_table_gather(table, 0, held.first, count, target, sample->numbers + start,
                                       error));
        for (size_t i = start; i < start + count; i++)
            if (sample->numbers[i] != NO_ROW)
                memmove(sample->values + sample->rows++ * width, sample->values + i * width,
                        width * sizeof(double));
    }
    return farout_cluster_concatenate(source->cluster, sample->values, &sample->rows,
                                      width * sizeof(double), error);
}

static void measure_shares(struct sample *sample, size_t first)
{
    double total = 0;
    for (size_t j = first; j < sample->width; j++) {
        double sum = 0, squares = 0;
        for (size_t i = 0; i < sample->rows; i++) {
            double offset = sample->values[i * sample->width + j] - sample->values[j];
            sum += offset;
            squares += offset * offset;
        }
        total += sample->shares[j] = squares - sum * sum / (double)sample->rows;
    }
    for (size_t j = first; j < sample->width; j++)
        sample->shares[j] /= total;
}

static void hint_dominance(const struct table *table, struct sample *sample)
{
    size_t first = table->categorical_count, numeric = sample->width - first;
    measure_shares(sample, first);
    /* Among very few columns, unequal shares are normal. */
    double enough = numeric <= 4 ? 0.99 : 0.9, sum = 0;
    struct sentence names = {0};
    for (size_t count = 1; count <= min_size(MOST_DOMINANT, numeric / 2); count++) {
        size_t top = first;
        for (size_t j = first; j < sample->width; j++)
            top = sample->shares[j] > sample->shares[top] ? j : top;
        say(&names, "%s%s (%.0f%%)", count > 1 ? ", " : "", name_of(table, table->used[top]).text,
            100 * sample->shares[top]);
        sum += sample->shares[top];
        sample->shares[top] = 0;
        if (sum >= enough) {
            farout_monitor_notice(table->job->monitor,
                                  "%zu of %zu columns dominate%s the distances: %s; to weigh all "
                                  "alike, use --scale zscore",
                                  count, numeric, count == 1 ? "s" : "", names.text);
            return;
        }
    }
}

static bool is_named_like_an_id(const char *name)
{
    size_t length = strlen(name);
    if (length < 2 || !farout_text_is((struct text){name + length - 2, 2}, "id"))
        return false;
    return length == 2 || strchr("_ .-", name[length - 3]) || name[length - 2] == 'I';
}

/* Whole numbers that keep rising or, under a telling name, that never repeat. */
static bool looks_like_an_id(const struct sample *sample, size_t j, const char *name)
{
    bool named = is_named_like_an_id(name);
    for (size_t i = 0; i < sample->rows; i++) {
        double value = sample->values[i * sample->width + j];
        if (value != floor(value))
            return false;
        if (!named && i > 0 && value <= sample->values[(i - 1) * sample->width + j])
            return false;
        for (size_t before = 0; named && before < i; before++)
            if (value == sample->values[before * sample->width + j])
                return false;
    }
    return true;
}

static void hint_identifiers(const struct table *table, const struct sample *sample)
{
    for (size_t j = table->categorical_count, hints = 0; j < sample->width; j++) {
        const struct source_column *column = &table->source.columns[table->used[j]];
        if (column->roles & ROLE_CHOSEN || !looks_like_an_id(sample, j, column->name))
            continue;
        farout_monitor_notice(table->job->monitor,
                              "column %s looks like an identifier, but counts in the distances; "
                              "to leave it out and show it, give it to --id",
                              name_of(table, table->used[j]).text);
        if (++hints == MOST_DOMINANT)
            return;
    }
}

farout_status farout_notice_hints(struct table *table, farout_error *error)
{
    struct budget *budget = table->job->budget;
    struct sample sample = {.width = table->used_count};
    size_t values = min_size(SAMPLE_VALUES, farout_budget_available(budget) / 4 / sizeof(double));
    FAROUT_TRY(farout_cluster_size(table->source.cluster, REDUCE_MIN, &values, error));
    size_t run_rows = min_size(values / sample.width / SAMPLE_RUNS, RUN_ROWS);
    if (sample.width < 2 || run_rows * SAMPLE_RUNS < FEWEST_ROWS)
        return FAROUT_OK;

    size_t size = SAMPLE_RUNS * run_rows * sample.width;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, sample.values, size + sample.width, error));
    sample.shares = sample.values + size;
    farout_status status = take_sample(table, &sample, run_rows, error);
    table->hinted = status == FAROUT_OK;
    if (table->hinted && sample.rows >= FEWEST_ROWS) {
        hint_identifiers(table, &sample);
        const farout_options *options = table->job->options;
        bool normalised = options->window && !options->no_normalize; /* each column by itself */
        if (table->scaling.kind == SCALE_NONE && !normalised)
            hint_dominance(table, &sample);
    }
    farout_release(sample.values);
    return status;
}
