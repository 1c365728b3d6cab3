/* Tells a header of numbers from a first row. Columns are named by number, year, wavelength or
 * time, and such names are in order, while the rows below them are not, or lie elsewhere. */
#include "formats/csv/features.h"

#include <inttypes.h>
#include <math.h>

enum {
    ENOUGH_ROWS = 5,
    SHORT_RUN = 3,  /* numbers in order that may be names */
    MEDIUM_RUN = 5, /* that are seldom in order by chance */
    LONG_RUN = 7,
    FIRST_YEAR = 1800,
    LAST_YEAR = 2200
};

/* From the least likely to be names to the most likely. */
enum verdict { IS_ROW, LIKELY_ROW, IN_DOUBT, IS_NAMES };

static bool is_year(double value)
{
    return value >= FIRST_YEAR && value <= LAST_YEAR;
}

static bool is_years(struct record_features features)
{
    return features.numbers >= 2 && features.whole && (features.rises || features.falls) &&
           is_year(features.first_number) && is_year(features.last_number);
}

/* pandas names columns 0, 1, 2, ..., and statistics name them by year. */
static bool is_numbered(const struct header_search *search, size_t index,
                        struct record_features features)
{
    struct record_features next = farout_record_features(search, index + 1);
    if (is_years(features))
        return features.all_words > 0 && !is_year(next.first_number) &&
               (fabs(features.step) == 1 || features.numbers >= SHORT_RUN);
    if (!features.consecutive || features.first_number != 0)
        return false;
    if (!features.starts_filled && features.numbers + 1 == search->dialect->width &&
        next.starts_filled)
        return true;
    if (features.numbers < 2 || features.all_words > 0)
        return false;
    for (size_t column = 0; column < search->sample->width && search->numeric_records > ENOUGH_ROWS;
         column++)
        if (search->stats[column].fractions + 1U == search->numeric_records)
            return true;
    return false;
}

/* How the records below a record compare with it. */
struct comparison {
    size_t rows, ordered, even; /* those in the same order, and those with equal steps too */
    size_t apart;               /* the columns in which it is above them all, or below them all */
};

enum { SOME_HIGHER = 1, SOME_LOWER = 2 };

static void compare_cells(const struct header_search *search, size_t index, size_t other,
                          uint8_t *sides)
{
    const struct sample_record *records = search->sample->records;
    const struct dialect *dialect = search->dialect;
    const char *at = records[index].start, *below = records[other].start;
    struct text_field name = {0}, cell = {0};
    for (size_t column = 0; column < dialect->width && !name.last && !cell.last; column++) {
        double own, value;
        at = farout_field_read(at, records[index].end, dialect->delimiter, &name);
        below = farout_field_read(below, records[other].end, dialect->delimiter, &cell);
        farout_dialect_any_cell(dialect, name.text, &own);
        farout_dialect_any_cell(dialect, cell.text, &value);
        sides[column] |= (value >= own ? SOME_HIGHER : 0) | (value <= own ? SOME_LOWER : 0);
    }
}

static farout_status compare_with_rows(const struct header_search *search, size_t index,
                                       struct record_features features,
                                       struct comparison *comparison, farout_error *error)
{
    uint8_t *sides;
    FAROUT_TRY(FAROUT_ALLOCATE(search->job->budget, sides, search->dialect->width, error));
    for (size_t other = index + 1; other < search->sample->count; other++) {
        struct record_features below = farout_record_features(search, other);
        if (below.numbers < SHORT_RUN)
            continue;
        comparison->rows++;
        comparison->ordered += features.rises ? below.rises : below.falls;
        comparison->even += below.even;
        compare_cells(search, index, other, sides);
    }
    for (size_t column = 0; column < search->dialect->width; column++)
        comparison->apart += sides[column] == SOME_HIGHER || sides[column] == SOME_LOWER;
    farout_release(sides);
    return FAROUT_OK;
}

/* Judges a record of numbers in order. A first row that is only far from the others is an outlier,
 * and must stay a row. */
static enum verdict judge(struct record_features features, struct comparison below)
{
    bool even = features.even && 2 * below.even < below.rows;
    bool ordered = 2 * below.ordered < below.rows;
    bool labelled = features.all_words > 0 || !features.starts_filled;
    bool apart = below.apart == features.numbers, mostly_apart = 2 * below.apart > features.numbers;
    bool enough = below.rows >= (labelled && features.numbers >= MEDIUM_RUN ? 2 : ENOUGH_ROWS);
    if (enough && mostly_apart) {
        if (features.words > 0 ||
            (even && (features.numbers >= MEDIUM_RUN || (labelled && apart))) ||
            (ordered && features.numbers >= LONG_RUN))
            return IS_NAMES;
        if (apart && (ordered || even) &&
            (labelled || features.numbers >= MEDIUM_RUN || is_year(features.first_number)))
            return IN_DOUBT;
    }
    if (enough && even && below.even == 0 && features.numbers >= LONG_RUN)
        return IN_DOUBT;
    return (even && (features.consecutive || apart)) || (ordered && features.numbers >= LONG_RUN)
               ? LIKELY_ROW
               : IS_ROW;
}

/* Years in order may name columns whose values are of the same size. They show it by even steps
 * that the rows below lack, or by being whole numbers above fractions. */
static enum verdict judge_years(const struct header_search *search, size_t record,
                                struct record_features years)
{
    size_t rows = 0, alike = 0, fractional = 0;
    for (size_t other = record + 1; other < search->sample->count; other++) {
        struct record_features below = farout_record_features(search, other);
        rows += below.numbers >= 2;
        alike += is_years(below) && below.even && below.step == years.step;
        fractional += below.numbers >= 2 && !below.whole;
    }
    double step = fabs(years.step);
    bool several = years.numbers >= SHORT_RUN, above_fractions = 2 * fractional > rows;
    bool regular = years.even && (step == 1 || (several && (step == 2 || step == 5 || step == 10)));
    bool labelled = years.all_words > 0 || !years.starts_filled;
    if (2 * alike >= rows)
        return IS_ROW;
    if (!regular)
        return several && labelled && above_fractions ? IN_DOUBT : IS_ROW;
    if (labelled && (above_fractions || (several && alike == 0 && rows >= ENOUGH_ROWS)))
        return IS_NAMES;
    return labelled || several ? IN_DOUBT : LIKELY_ROW;
}

farout_status farout_numeric_names_find(const struct header_search *search, size_t record,
                                        bool *found, farout_error *error)
{
    struct record_features features = farout_record_features(search, record);
    if (!features.fits || features.numbers == 0 || record + 1 == search->sample->count)
        return FAROUT_OK;
    enum verdict verdict = is_numbered(search, record, features) ? IS_NAMES : IS_ROW;
    if (verdict == IS_ROW && features.numbers >= SHORT_RUN && (features.rises || features.falls)) {
        struct comparison comparison = {0};
        FAROUT_TRY(compare_with_rows(search, record, features, &comparison, error));
        verdict = judge(features, comparison);
    }
    if (verdict != IS_NAMES && is_years(features)) {
        enum verdict as_years = judge_years(search, record, features);
        verdict = as_years > verdict ? as_years : verdict;
    }
    int64_t line = farout_record_line(search, record);
    if (verdict == IN_DOUBT)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s, line %" PRId64 " has numbers in order, unlike the rows below it, "
                           "so it may name the columns; give --header yes or --header no",
                           search->file, line);
    *found = verdict == IS_NAMES;
    if (verdict != IS_ROW)
        farout_monitor_notice(search->job->monitor, "%s, line %" PRId64 " is read as %s",
                              search->file, line,
                              *found ? "the columns' names; if it is a row, give --header no"
                                     : "a row; if it names the columns, give --header yes");
    return FAROUT_OK;
}
