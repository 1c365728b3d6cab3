/* Tries the columns that may hold times, alone and as a date with a time of day, in each way that
 * times are written. 01/02/2024 is read in both orders, and the layout counts under which the times
 * rise with the fewest jumps. */
#include "table/spacing.h"

#include "base/numbers.h"
#include "io/spill/mapped_array.h"
#include "source/suggestions.h"
#include "table/grouping/grouping.h"
#include "table/notices.h"
#include "table/time_layout.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SAMPLED_STEPS = 1024, CHECK_ROWS = 1 << 14 };

/* A step is a jump if it is this much longer than nine steps in ten. So the weekends of a series of
 * working days are none. */
#define JUMP 1.5
#define USUAL_SHARE 0.9

/* The last few are numbers too, such as 20240131. */
static const char *const DATE_FORMATS[] = {
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y",   "%m/%d/%Y",    "%d.%m.%Y",
    "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%d %b %Y",   "%b %d, %Y",   "%Y-%m",
    "%Y%m",     "%Y%m%d",   "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"};

/* What it takes for values that can be read as times to be the series' times. */
enum proof {
    NEEDS_NOTHING,
    NEEDS_MOSTLY_RISING, /* they may be measured durations instead */
    NEEDS_RISING         /* they may be only a part of the time */
};

/* The result of reading all rows in one layout. */
struct trial {
    struct time_layout layout;
    enum { UNREADABLE, DISORDERED, RISING } outcome;
    int64_t row;  /* where the times first fail to rise */
    bool repeats; /* or else they fall there */
    int64_t jumps;
};

/* The last time that a series has shown. */
struct last_time {
    struct instant time;
    int64_t place; /* in the series; -1 if it has shown none */
};

struct check {
    struct table *table;
    uint8_t *marks;
    int64_t rows;
    size_t *candidates, candidate_count; /* the columns that may hold times */
    /* Float64: the time per row since the last row with a time; 0 for none. */
    struct mapped_array steps;
    /* Only with groups: each row's place, and for each place the last time up to there. */
    const struct mapped_array *places;
    struct mapped_array last_times;
    struct trial best;
    bool dated; /* a date and a time of day are out of order together */
};

/* ---- Trying one layout ---- */

/* Rows are read in the input's order, so each group must carry its own last time along. */
static struct last_time *last_time_before(const struct check *check, int64_t place,
                                          struct last_time *only)
{
    if (!check->places)
        return only;
    struct last_time *last = (struct last_time *)check->last_times.items + place;
    *last = place == 0 || check->marks[place] & ROW_AFTER_GROUP ? (struct last_time){.place = -1}
                                                                : last[-1];
    return last;
}

static farout_status poll_rows(const struct check *check, int64_t row, farout_error *error)
{
    if (row % CHECK_ROWS != 0)
        return FAROUT_OK;
    farout_mapped_array_evict(&check->steps);
    farout_mapped_array_evict(&check->last_times);
    if (check->places)
        farout_mapped_array_evict(check->places);
    return farout_monitor_check(check->table->job->monitor, error);
}

static farout_status read_steps(const struct check *check, struct trial *trial, enum proof proof,
                                farout_error *error)
{
    double *steps = check->steps.items;
    enum field_kind first = trial->layout.fields[0].kind;
    bool wraps = first == FIELD_TIME_OF_DAY || first == FIELD_HOUR;
    struct last_time only = {.place = -1};
    int64_t rises = 0, repeats = 0, falls = 0;
    trial->outcome = UNREADABLE;
    for (int64_t row = 0; row < check->rows; row++) {
        FAROUT_TRY(poll_rows(check, row, error));
        int64_t place = check->places ? ((const int64_t *)check->places->items)[row] : row;
        struct last_time *last = last_time_before(check, place, &only);
        struct instant now;
        enum cell_kind kind = CELL_MISSING;
        if (check->marks[place] & ROW_PRESENT)
            FAROUT_TRY(farout_time_layout_read(&trial->layout, &check->table->source, row, &kind,
                                               &now, error));
        steps[place] = 0;
        if (kind == CELL_MISSING)
            continue;
        if (kind == CELL_WORD)
            return FAROUT_OK;
        double step = time_between(last->time, now);
        if (wraps && 2 * step < -DAY)
            step += DAY; /* past midnight */
        if (last->place >= 0 && step > 0) {
            steps[place] = step / (double)(place - last->place);
            rises++;
        } else if (last->place >= 0) {
            if (repeats + falls == 0) {
                trial->row = row;
                trial->repeats = step == 0;
            }
            *(step == 0 ? &repeats : &falls) += 1;
            if (proof != NEEDS_MOSTLY_RISING)
                break;
        }
        *last = (struct last_time){now, place};
    }
    if (repeats + falls == 0)
        trial->outcome = rises > 0 ? RISING : UNREADABLE;
    else if (proof == NEEDS_NOTHING ||
             (proof == NEEDS_MOSTLY_RISING && 10 * falls < rises && repeats < 10 * rises))
        trial->outcome = DISORDERED;
    return FAROUT_OK;
}

static int compare_steps(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The sample takes a random row from each of equal parts, since the steps may have a period. */
static double find_longest_step(const double *steps, size_t rows)
{
    double sample[SAMPLED_STEPS];
    size_t parts = min_size(rows, SAMPLED_STEPS), count = 0;
    for (size_t part = 0; part < parts; part++) {
        size_t first = part_start(rows, parts, part);
        sample[count] =
            steps[first + random_bits(part) % (part_start(rows, parts, part + 1) - first)];
        count += sample[count] > 0;
    }
    qsort(sample, count, sizeof *sample, compare_steps);
    return count > 0 ? JUMP * sample[(size_t)(USUAL_SHARE * (double)(count - 1))] : INFINITY;
}

/* Counts the jumps among the steps last read, and marks them if `marks` is not NULL. Each group has
 * its own usual step. */
static int64_t find_jumps(const struct check *check, uint8_t *marks)
{
    const double *steps = check->steps.items;
    double longest = INFINITY;
    int64_t jumps = 0;
    for (int64_t row = 0, end = 0; row < check->rows; row++) {
        if (row == end) {
            for (end++; end < check->rows && !(check->marks[end] & ROW_AFTER_GROUP);)
                end++;
            longest = find_longest_step(steps + row, (size_t)(end - row));
        }
        if (row % CHECK_ROWS == 0)
            farout_mapped_array_evict(&check->steps);
        jumps += steps[row] > longest;
        if (marks && steps[row] > longest)
            marks[row] |= ROW_AFTER_JUMP;
    }
    return jumps;
}

/* Of layouts that fail, the one that gets furthest is the likeliest to be meant. */
static bool is_better(const struct trial *trial, const struct trial *best)
{
    if (trial->outcome != best->outcome)
        return trial->outcome > best->outcome;
    return trial->outcome == RISING ? trial->jumps < best->jumps : trial->row > best->row;
}

static farout_status try_layout(struct check *check, struct time_layout layout, enum proof proof,
                                farout_error *error)
{
    struct trial trial = {.layout = layout};
    if (layout.count == 0 || (check->best.outcome == RISING && check->best.jumps == 0))
        return FAROUT_OK;
    FAROUT_TRY(read_steps(check, &trial, proof, error));
    if (trial.outcome == RISING)
        trial.jumps = find_jumps(check, NULL);
    check->dated |= trial.outcome == DISORDERED && layout.count > 1;
    if (is_better(&trial, &check->best))
        check->best = trial;
    return FAROUT_OK;
}

/* ---- The layouts that a table may have ---- */

static const struct source_column *column_at(const struct check *check, size_t column)
{
    return &check->table->source.columns[column];
}

static struct time_layout single(size_t column, enum field_kind kind, const char *format)
{
    return (struct time_layout){{{column, kind, format}}, 1};
}

static struct time_layout joined(struct time_layout date, struct time_layout clock)
{
    for (size_t i = 0; i < clock.count; i++)
        date.fields[date.count++] = clock.fields[i];
    return date;
}

/* The columns named as the parts from `first` to `last`, up to the first part that has none. */
static struct time_layout named_parts(const struct check *check, enum time_part first,
                                      enum time_part last)
{
    struct time_layout layout = {0};
    for (enum time_part part = first; part <= last; part++)
        for (size_t i = 0; i < check->candidate_count && layout.count == part - first; i++)
            if (farout_name_time_part(column_at(check, check->candidates[i])->name) == part)
                layout = joined(
                    layout, single(check->candidates[i], FIELD_YEAR + (part - PART_YEAR), NULL));
    return layout;
}

/* Reads the column as a date in each format, with `clock` added. Digits alone need a name. */
static farout_status try_dates(struct check *check, size_t column, struct time_layout clock,
                               bool named, enum proof proof, farout_error *error)
{
    for (size_t i = 0; i < COUNT_OF(DATE_FORMATS); i++)
        if (named || strncmp(DATE_FORMATS[i], "%Y%m", 4) != 0)
            FAROUT_TRY(try_layout(check, joined(single(column, FIELD_DATE, DATE_FORMATS[i]), clock),
                                  proof, error));
    return FAROUT_OK;
}

/* Adds the time of day in `clock` to each date that the table has. */
static farout_status try_with_dates(struct check *check, struct time_layout clock,
                                    farout_error *error)
{
    struct trial alone = {.layout = clock};
    if (clock.count > 0)
        FAROUT_TRY(read_steps(check, &alone, NEEDS_NOTHING, error));
    if (alone.outcome == UNREADABLE)
        return FAROUT_OK;
    for (size_t i = 0; i < check->candidate_count; i++) {
        size_t column = check->candidates[i];
        bool named = may_be_named_as_time(column_at(check, column));
        if (column != clock.fields[0].column)
            FAROUT_TRY(try_dates(check, column, clock, named, named ? NEEDS_NOTHING : NEEDS_RISING,
                                 error));
    }
    struct time_layout date = named_parts(check, PART_YEAR, PART_DAY);
    if (date.count == 3)
        return try_layout(check, joined(date, clock), NEEDS_NOTHING, error);
    date = named_parts(check, PART_DAY, PART_DAY);
    return date.count > 0 ? try_layout(check, joined(date, clock), NEEDS_RISING, error) : FAROUT_OK;
}

/* ---- The stages of the search. Each tries the layouts that start from one column. ---- */

typedef farout_status stage_fn(struct check *check, size_t column, farout_error *error);

static farout_status try_whole_times(struct check *check, size_t column, farout_error *error)
{
    bool named = is_named_as_time(column_at(check, column));
    if (named)
        FAROUT_TRY(try_layout(check, single(column, FIELD_NUMBER, NULL), NEEDS_NOTHING, error));
    return try_dates(check, column, (struct time_layout){0}, named, NEEDS_NOTHING, error);
}

/* The hour with any minute and second, if the column is the hour; otherwise no fields. */
static struct time_layout clock_from_hour(const struct check *check, size_t column)
{
    struct time_layout clock = named_parts(check, PART_HOUR, PART_SECOND);
    return clock.fields[0].column == column ? clock : (struct time_layout){0};
}

static farout_status try_dated_clocks(struct check *check, size_t column, farout_error *error)
{
    FAROUT_TRY(try_with_dates(check, single(column, FIELD_TIME_OF_DAY, NULL), error));
    return try_with_dates(check, clock_from_hour(check, column), error);
}

/* Times under a name that a measured duration may have too, and dates in three columns. */
static farout_status try_possible_times(struct check *check, size_t index, farout_error *error)
{
    const struct source_column *column = column_at(check, index);
    enum time_part part = farout_name_time_part(column->name);
    struct time_layout date = named_parts(check, PART_YEAR, PART_DAY);
    if (date.count > 1 && date.fields[0].column == index)
        FAROUT_TRY(try_layout(check, date, NEEDS_RISING, error));
    enum proof proof = is_named_as_time(column) ? NEEDS_NOTHING : NEEDS_MOSTLY_RISING;
    FAROUT_TRY(try_layout(check, single(index, FIELD_DURATION, NULL), proof, error));
    if (is_named_as_time(column) || !may_be_named_as_time(column))
        return FAROUT_OK;
    proof = part && !farout_name_may_be_time(column->name) ? NEEDS_RISING : NEEDS_MOSTLY_RISING;
    FAROUT_TRY(try_layout(check, single(index, FIELD_NUMBER, NULL), proof, error));
    return try_dates(check, index, (struct time_layout){0}, true, NEEDS_RISING, error);
}

/* A time of day that is written as a duration or as one number, beside a date. */
static farout_status try_dated_numbers(struct check *check, size_t column, farout_error *error)
{
    static const enum field_kind kinds[] = {FIELD_DURATION, FIELD_HOUR,   FIELD_HHMM,
                                            FIELD_HHMMSS,   FIELD_MINUTE, FIELD_SECOND};
    enum time_part part = farout_name_time_part(column_at(check, column)->name);
    if (!may_be_named_as_time(column_at(check, column)) || (part && part < PART_HOUR))
        return FAROUT_OK;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        FAROUT_TRY(try_with_dates(check, single(column, kinds[i], NULL), error));
    return FAROUT_OK;
}

/* A time of day alone hides a missing day, so it comes last and never overrules a date. */
static farout_status try_clocks(struct check *check, size_t column, farout_error *error)
{
    if (check->dated)
        return FAROUT_OK;
    FAROUT_TRY(try_layout(check, single(column, FIELD_TIME_OF_DAY, NULL), NEEDS_NOTHING, error));
    return try_layout(check, clock_from_hour(check, column), NEEDS_RISING, error);
}

static farout_status find_layout(struct check *check, farout_error *error)
{
    static stage_fn *const stages[] = {try_whole_times, try_dated_clocks, try_possible_times,
                                       try_dated_numbers, try_clocks};
    for (size_t stage = 0; stage < COUNT_OF(stages); stage++)
        for (size_t i = 0; i < check->candidate_count && check->best.outcome != RISING; i++)
            FAROUT_TRY(stages[stage](check, check->candidates[i], error));
    return FAROUT_OK;
}

/* ---- The check ---- */

static struct sentence column_names(const struct check *check, const char *separator)
{
    const struct time_layout *layout = &check->best.layout;
    struct sentence names = {0};
    for (size_t i = 0; i < layout->count; i++)
        farout_sentence_add(&names, "%s%s", i > 0 ? separator : "",
                            column_name(check->table, layout->fields[i].column).text);
    return names;
}

static farout_status refuse_disorder(const struct check *check, farout_error *error)
{
    const struct trial *trial = &check->best;
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                       "%s, row %" PRId64 ": the time in column %s %s, but --window needs one "
                       "series in the order of time; %s, or give --exclude %s to take the rows as "
                       "they come",
                       farout_table_file(check->table, trial->row), trial->row,
                       column_names(check, " + ").text, trial->repeats ? "repeats" : "falls",
                       trial->repeats ? "if several series are mixed, tell them apart with --by"
                                      : "sort the rows, name the files in order, tell several "
                                        "series apart with --by",
                       column_names(check, ",").text);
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
    struct budget *budget = table->job->budget;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, check->candidates, table->source.file_columns, error));
    for (size_t c = 0; c < table->source.file_columns; c++) {
        if (!is_candidate(table, c))
            continue;
        check->candidates[check->candidate_count++] = c;
        if (is_named_as_time(column_at(check, c))) {
            spacing->unreadable = true;
            snprintf(spacing->column, sizeof spacing->column, "%s", column_at(check, c)->name);
        }
    }
    if (check->candidate_count == 0)
        return FAROUT_OK;
    FAROUT_TRY(farout_mapped_array_open(&check->steps, table->job, (size_t)check->rows,
                                        sizeof(double), farout_budget_available(budget) / 4,
                                        error));
    if (table->grouping) {
        check->places = &table->grouping->places[side_of(table)];
        FAROUT_TRY(farout_mapped_array_open(&check->last_times, table->job, (size_t)check->rows,
                                            sizeof(struct last_time),
                                            farout_budget_available(budget) / 4, error));
    }
    FAROUT_TRY(find_layout(check, error));
    if (check->best.outcome != RISING)
        return check->best.outcome == DISORDERED ? refuse_disorder(check, error) : FAROUT_OK;
    *spacing = (struct spacing){.jumps = check->best.jumps};
    snprintf(spacing->column, sizeof spacing->column, "%.*s", (int)sizeof spacing->column - 1,
             column_names(check, " + ").text);
    if (spacing->jumps > 0) {
        FAROUT_TRY(read_steps(check, &check->best, NEEDS_NOTHING, error));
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
    farout_mapped_array_close(&check.last_times);
    farout_release(check.candidates);
    return status;
}
