/* Tries each column that may hold times, in each way that times are written. 01/02/2024 is read in
 * both orders, and the reading counts under which the times rise with the fewest jumps. */
#include "table/spacing.h"

#include "base/numbers.h"
#include "formats/times.h"
#include "io/spill/mapped_array.h"
#include "table/notices.h"

#include <inttypes.h>
#include <stdlib.h>

enum { UNNAMED_CANDIDATES = 4, SAMPLED_STEPS = 1024, CHECK_ROWS = 1 << 14, DAY = 24 * 60 * 60 };

/* A step is a jump if it is this much longer than nine steps in ten. So the weekends of a series of
 * working days are none. */
#define JUMP 1.5
#define USUAL_SHARE 0.9

/* NULL is a plain number, and "" a time of day. The last few are numbers too, such as 20240131. */
static const char *const FORMATS[] = {
    NULL,       "",         "%Y-%m-%d", "%Y/%m/%d",   "%Y.%m.%d",    "%d/%m/%Y",  "%m/%d/%Y",
    "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y",   "%d %b %Y",    "%b %d, %Y", "%Y-%m",
    "%Y%m",     "%Y%m%d",   "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"};

static bool is_named_as_time(const struct source_column *column)
{
    return farout_name_suggests(column->name) == MEANING_TIME;
}

bool farout_may_hold_times(const struct source *source, size_t index)
{
    const struct source_column *column = &source->columns[index];
    if (is_derived(source, index) || column->type == VALUE_OTHER ||
        column->roles & (ROLE_UNWANTED | ROLE_CHOSEN | ROLE_CATEGORICAL))
        return false;
    size_t earlier_texts = 0;
    for (size_t c = 0; c < index && earlier_texts < UNNAMED_CANDIDATES; c++)
        earlier_texts += source->columns[c].type == VALUE_TEXT;
    return is_named_as_time(column) ||
           (column->type == VALUE_TEXT && earlier_texts < UNNAMED_CANDIDATES);
}

/* ---- Reading one column in one way ---- */

struct reading {
    size_t column;
    const char *format;
    enum { UNREADABLE, DISORDERED, RISING } outcome;
    int64_t row;  /* where the times first fail to rise */
    bool repeats; /* or else they fall there */
    int64_t jumps;
};

struct check {
    struct table *table;
    uint8_t *marks;
    int64_t rows;
    struct mapped_array
        steps; /* float64: the time per row since the last row with a time; 0 for none */
};

static bool parse_number(struct text text, enum notation notation, struct instant *instant)
{
    __int128_t whole;
    *instant = (struct instant){0};
    if (!farout_whole_parse(text, &whole) || whole != (int64_t)whole)
        return farout_cell_parse(text, notation, &instant->fraction) == CELL_NUMBER;
    instant->whole = (int64_t)whole;
    return true;
}

static farout_status read_time(const struct check *check, const struct reading *reading,
                               int64_t row, enum cell_kind *kind, struct instant *instant,
                               farout_error *error)
{
    struct source *source = &check->table->source;
    struct text text;
    FAROUT_TRY(farout_source_text(source, row, reading->column, &text, error));
    text = farout_text_trim(text);
    enum notation notation = farout_source_notation(source, row, reading->column);
    if (reading->format ? farout_time_parse(text, reading->format, instant)
                        : parse_number(text, notation, instant))
        *kind = CELL_NUMBER;
    else
        *kind = farout_cell_parse(text, notation, &(double){0}) == CELL_MISSING ||
                        farout_text_is(text, "nat")
                    ? CELL_MISSING
                    : CELL_WORD;
    return FAROUT_OK;
}

static farout_status read_steps(const struct check *check, struct reading *reading,
                                farout_error *error)
{
    double *steps = check->steps.items;
    struct instant last = {0}, now;
    reading->outcome = UNREADABLE;
    for (int64_t row = 0, last_row = -1; row < check->rows; row++) {
        enum cell_kind kind = CELL_MISSING;
        if (row % CHECK_ROWS == 0) {
            farout_mapped_array_evict(&check->steps);
            FAROUT_TRY(farout_monitor_check(check->table->job->monitor, error));
        }
        if (check->marks[row])
            FAROUT_TRY(read_time(check, reading, row, &kind, &now, error));
        steps[row] = 0;
        if (kind == CELL_MISSING)
            continue;
        if (kind == CELL_WORD) {
            reading->outcome = UNREADABLE;
            break;
        }
        double step = time_between(last, now);
        if (reading->format && !*reading->format && 2 * step < -DAY)
            step += DAY; /* past midnight */
        if (last_row >= 0 && step <= 0) {
            reading->outcome = DISORDERED;
            reading->row = row;
            reading->repeats = step == 0;
            break;
        }
        if (last_row >= 0) {
            steps[row] = step / (double)(row - last_row);
            reading->outcome = RISING;
        }
        last = now;
        last_row = row;
    }
    return FAROUT_OK;
}

static int compare_steps(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The sample takes a random row from each of equal parts, since the steps may have a period. */
static double find_longest_step(const struct check *check)
{
    const double *steps = check->steps.items;
    double sample[SAMPLED_STEPS];
    size_t rows = (size_t)check->rows, parts = min_size(rows, SAMPLED_STEPS), count = 0;
    for (size_t part = 0; part < parts; part++) {
        size_t first = part_start(rows, parts, part);
        sample[count] =
            steps[first + random_bits(part) % (part_start(rows, parts, part + 1) - first)];
        count += sample[count] > 0;
    }
    qsort(sample, count, sizeof *sample, compare_steps);
    return count > 0 ? JUMP * sample[(size_t)(USUAL_SHARE * (double)(count - 1))] : INFINITY;
}

/* Counts the jumps among the steps last read, and marks them if `marks` is not NULL. */
static int64_t find_jumps(const struct check *check, uint8_t *marks)
{
    const double *steps = check->steps.items;
    double longest = find_longest_step(check);
    int64_t jumps = 0;
    for (int64_t row = 0; row < check->rows; row++) {
        if (row % CHECK_ROWS == 0)
            farout_mapped_array_evict(&check->steps);
        jumps += steps[row] > longest;
        if (marks && steps[row] > longest)
            marks[row] |= ROW_AFTER_JUMP;
    }
    return jumps;
}

/* ---- Choosing a reading ---- */

/* Of those that fail, the one that gets furthest is the likeliest to be meant. */
static bool is_better(const struct reading *reading, const struct reading *best)
{
    if (reading->outcome != best->outcome)
        return reading->outcome > best->outcome;
    return reading->outcome == RISING ? reading->jumps < best->jumps : reading->row > best->row;
}

static farout_status try_column(const struct check *check, size_t column, struct reading *best,
                                farout_error *error)
{
    bool named = is_named_as_time(&check->table->source.columns[column]);
    for (size_t i = 0; i < COUNT_OF(FORMATS) && (best->outcome != RISING || best->jumps > 0); i++) {
        struct reading reading = {.column = column, .format = FORMATS[i]};
        bool is_number = !reading.format || strncmp(reading.format, "%Y%m", 4) == 0;
        if (is_number && !named)
            continue;
        FAROUT_TRY(read_steps(check, &reading, error));
        if (reading.outcome == RISING)
            reading.jumps = find_jumps(check, NULL);
        if (is_better(&reading, best))
            *best = reading;
    }
    return FAROUT_OK;
}

static farout_status refuse_disorder(const struct table *table, const struct reading *reading,
                                     farout_error *error)
{
    struct excerpt name = column_name(table, reading->column);
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                       "%s, row %" PRId64 ": the time in column %s %s, but --window needs one "
                       "series in the order of time; %s, or give --exclude %s to take the rows as "
                       "they come",
                       farout_table_file(table, reading->row), reading->row, name.text,
                       reading->repeats ? "repeats" : "falls",
                       reading->repeats ? "if several series are mixed, search each by itself"
                                        : "sort the rows, name the files in order",
                       name.text);
}

/* A table's only column is its values, whatever it is called. */
static bool is_candidate(const struct table *table, size_t column)
{
    return farout_may_hold_times(&table->source, column) &&
           has_text(&table->source.columns[column]) &&
           !(table->used_count == 1 && table->used[0] == column);
}

static farout_status check_columns(struct check *check, struct spacing *spacing,
                                   farout_error *error)
{
    const struct table *table = check->table;
    struct reading best = {.outcome = UNREADABLE};
    for (size_t c = 0; c < table->source.file_columns && best.outcome != RISING; c++) {
        if (!is_candidate(table, c))
            continue;
        if (!check->steps.items)
            FAROUT_TRY(farout_mapped_array_open(
                &check->steps, table->job, (size_t)check->rows, sizeof(double),
                farout_budget_available(table->job->budget) / 4, error));
        FAROUT_TRY(try_column(check, c, &best, error));
        if (is_named_as_time(&table->source.columns[c]))
            *spacing =
                (struct spacing){.column = table->source.columns[c].name, .unreadable = true};
    }
    if (best.outcome == UNREADABLE)
        return FAROUT_OK;
    if (best.outcome == DISORDERED)
        return refuse_disorder(table, &best, error);
    *spacing =
        (struct spacing){.column = table->source.columns[best.column].name, .jumps = best.jumps};
    if (best.jumps > 0) {
        FAROUT_TRY(read_steps(check, &best, error));
        find_jumps(check, check->marks);
    }
    return FAROUT_OK;
}

farout_status farout_spacing_check(struct table *table, uint8_t *marks, struct spacing *spacing,
                                   farout_error *error)
{
    struct check check = {.table = table, .rows = table->source.input_rows};
    check.marks = marks;
    *spacing = (struct spacing){0};
    farout_status status = check_columns(&check, spacing, error);
    farout_mapped_array_close(&check.steps);
    return status;
}
