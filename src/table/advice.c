/* Looks for signs of a spoilt ranking in a sample of the rows, in the columns' extremes, and in the
 * top outliers. */
#include "table/advice.h"

#include "job/settings/series.h"
#include "source/columns.h"
#include "table/notices.h"

#include <inttypes.h>

/* ---- From a sample ---- */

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
        struct target target = used_target(table, sample->values + start * width, FAROUT_FLOAT64);
        FAROUT_TRY(farout_table_gather(table, 0, held.first, count, target, sample->numbers + start,
                                       error));
        for (size_t i = start; i < start + count; i++)
            if (sample->numbers[i] != NO_ROW)
                memmove(sample->values + sample->rows++ * width, sample->values + i * width,
                        width * sizeof(double));
    }
    return farout_comm_concatenate(source->comm, sample->values, &sample->rows,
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

static void notice_dominance(const struct table *table, struct sample *sample)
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
        farout_sentence_add(&names, "%s%s (%.0f%%)", count > 1 ? ", " : "",
                            column_name(table, table->used[top]).text, 100 * sample->shares[top]);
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

/* Whole numbers that keep rising or, under a telling name, that never repeat. */
static bool looks_like_an_id(const struct sample *sample, size_t j, const char *name)
{
    bool named = farout_name_suggests(name) == SEMANTIC_IDENTIFIER;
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

static void notice_identifiers(const struct table *table, const struct sample *sample)
{
    for (size_t j = table->categorical_count, named = 0; j < sample->width; j++) {
        const struct source_column *column = used_column(table, j);
        if (column->roles & ROLE_CHOSEN || !looks_like_an_id(sample, j, column->name))
            continue;
        farout_monitor_notice(table->job->monitor,
                              "column %s looks like an identifier, but counts in the distances; "
                              "to leave it out and show it, give it to --id",
                              column_name(table, table->used[j]).text);
        if (++named == MOST_DOMINANT)
            return;
    }
}

farout_status farout_notice_sample(struct table *table, farout_error *error)
{
    struct budget *budget = table->job->budget;
    struct sample sample = {.width = table->used_count};
    size_t values = min_size(SAMPLE_VALUES, farout_budget_available(budget) / 4 / sizeof(double));
    FAROUT_TRY(farout_comm_size(table->source.comm, REDUCE_MIN, &values, error));
    size_t run_rows = min_size(values / sample.width / SAMPLE_RUNS, RUN_ROWS);
    if (sample.width < 2 || run_rows * SAMPLE_RUNS < FEWEST_ROWS)
        return FAROUT_OK;

    size_t size = SAMPLE_RUNS * run_rows * sample.width;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, sample.values, size + sample.width, error));
    sample.shares = sample.values + size;
    farout_status status = take_sample(table, &sample, run_rows, error);
    table->advised = status == FAROUT_OK;
    if (table->advised && sample.rows >= FEWEST_ROWS) {
        notice_identifiers(table, &sample);
        const struct series_settings *settings = table->job->series;
        bool normalised = settings->window && !settings->no_normalize; /* each column by itself */
        if (table->scaling.kind == SCALE_NONE && table->job->table->scale == SCALE_AUTO &&
            !normalised && !table->job->table->per_group && !table->scaling.weights &&
            !has_positions(table))
            notice_dominance(table, &sample);
    }
    farout_release(sample.values);
    return status;
}

/* ---- Values that stand for a gap ---- */

enum { MOST_SENTINELS = 3, RANGES_AWAY = 2, SMALLEST_NEGATIVE_MARK = 9 };

/* Whether one end of a column repeats, in a minority of its rows, far from all its other values.
 * Both ends are left out of the range that it is compared with, since both may be such marks. */
static bool is_sentinel(const struct summary *summary, const struct least *end)
{
    const struct pattern *pattern = &summary->pattern;
    double inner = -pattern->high.next - pattern->low.next;
    if (end->count < 2 || 2 * end->count >= summary->count || !(inner >= 0))
        return false;
    bool only_negative =
        end == &pattern->low && end->value <= -SMALLEST_NEGATIVE_MARK && end->next >= 0;
    return only_negative || (inner > 0 && end->next - end->value > RANGES_AWAY * inner);
}

struct sentinel {
    double value;
    int64_t count;
    size_t columns, first_column;
};

static void add_sentinel(struct sentinel *found, double value, int64_t count, size_t column)
{
    for (struct sentinel *sentinel = found; sentinel < found + MOST_SENTINELS; sentinel++) {
        if (sentinel->columns == 0)
            *sentinel = (struct sentinel){.value = value, .first_column = column};
        if (sentinel->value != value)
            continue;
        sentinel->count += count;
        sentinel->columns++;
        return;
    }
}

static void offer_mark(const struct table *table, struct sentinel sentinel)
{
    char mark[NUMBER_TEXT_SIZE];
    farout_column_spell(&table->source.columns[sentinel.first_column], sentinel.value, mark);
    struct sentence place = {0};
    farout_sentence_add(&place, "column %s", column_name(table, sentinel.first_column).text);
    if (sentinel.columns > 1)
        farout_sentence_add(&place, " and %zu more", sentinel.columns - 1);
    farout_monitor_notice(table->job->monitor,
                          "%s occurs %" PRId64 " times in %s of %s, far from the other values; if "
                          "it means a missing value, give --na %s",
                          mark, sentinel.count, place.text, farout_table_name(table), mark);
}

void farout_notice_sentinels(const struct table *table, const struct summary *all_summaries)
{
    struct sentinel found[MOST_SENTINELS] = {0};
    for (size_t j = table->categorical_count; j < table->used_count; j++) {
        const struct summary *summary = &all_summaries[used_column(table, j)->slot];
        const struct pattern *pattern = &summary->pattern;
        if (is_sentinel(summary, &pattern->low))
            add_sentinel(found, summary->min, pattern->low.count, table->used[j]);
        if (is_sentinel(summary, &pattern->high))
            add_sentinel(found, summary->max, pattern->high.count, table->used[j]);
    }
    for (size_t i = 0; i < MOST_SENTINELS && found[i].columns > 0; i++)
        offer_mark(table, found[i]);
}

/* ---- A column with a long tail ---- */

enum { FEWEST_TOP_ROWS = 5, MAJORITY_FROM = 10, TIMES_THE_MEAN = 4 };

/* The used column that puts a row farther from the centre than all the others together, and by a
 * clear margin if those are few; or else used_count. A row's distance from the centre stands in for
 * that from its neighbours, which would take another pass. */
static size_t find_deciding_column(const struct table *table, double *row)
{
    size_t first = table->categorical_count, top = first;
    double others = 0, other_count = (double)(table->used_count - first - 1);
    scale_row(row, &table->scaling, first, table->used_count);
    for (size_t j = first; j < table->used_count; j++)
        top = fabs(row[j]) > fabs(row[top]) ? j : top;
    for (size_t j = first; j < table->used_count; j++)
        others += j == top ? 0 : row[j] * row[j];
    return row[top] * row[top] > others * fmax(1, TIMES_THE_MEAN / other_count) ? top
                                                                                : table->used_count;
}

/* Each rank looks at the rows that it has, and leaves 0 for the others. */
static farout_status find_deciding_columns(struct table *table, const int64_t *rows, size_t count,
                                           double *values, int64_t *columns, farout_error *error)
{
    struct source *source = &table->source;
    struct target target = used_target(table, values, FAROUT_FLOAT64);
    for (size_t i = 0; i < count; i++) {
        struct range held = held_range(source, rows[i] - source->origin, 1);
        if (range_length(held) == 0)
            continue;
        FAROUT_TRY(farout_table_gather(table, 0, held.first, 1, target, &(int64_t){0}, error));
        columns[i] = (int64_t)find_deciding_column(table, values);
    }
    return farout_comm_reduce(source->comm, REDUCE_SUM, columns, count, error);
}

/* Among very few rows a majority may be chance. */
static void name_majority(const struct table *table, const int64_t *columns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t votes = 0;
        for (size_t other = 0; other < count; other++)
            votes += columns[other] == columns[i];
        if ((size_t)columns[i] == table->used_count ||
            (count < MAJORITY_FROM ? votes < count : 2 * votes <= count))
            continue;
        farout_monitor_notice(table->job->monitor,
                              "column %s decides %zu of the top %zu scores, even scaled; to see "
                              "past it, use --exclude or --clip, or its logarithm from --derive",
                              column_name(table, table->used[columns[i]]).text, votes, count);
        return;
    }
}

farout_status farout_notice_deciding_column(struct table *table, const int64_t *rows, size_t count,
                                            farout_error *error)
{
    bool centred = table->scaling.kind == SCALE_ZSCORE || table->scaling.kind == SCALE_ROBUST;
    if (!centred || table->source.store || table->job->series->window ||
        table->used_count < table->categorical_count + 2 || count < FEWEST_TOP_ROWS)
        return FAROUT_OK;
    double *values;
    int64_t columns[TOP_ROWS] = {0};
    FAROUT_TRY(FAROUT_ALLOCATE(table->job->budget, values, table->used_count, error));
    farout_status status = find_deciding_columns(table, rows, count, values, columns, error);
    farout_release(values);
    if (status == FAROUT_OK)
        name_majority(table, columns, count);
    return status;
}
