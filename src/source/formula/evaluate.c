/* Evaluates formulas, with only those operations that IEEE 754 rounds correctly. */
#include "base/text/utf8.h"
#include "formats/times.h"
#include "job/settings/format.h"
#include "metric/transcendental.h"
#include "source/formula/formula.h"

#include <math.h>

enum { LONGEST_CONVERTED = 256 }; /* longer text is compared in the encoding that it has */

/* ---- Functions ---- */

static double portable_hypot(double x, double y)
{
    double larger = fmax(fabs(x), fabs(y));
    double scale = larger > 0x1p500 ? 0x1p-600 : larger < 0x1p-500 ? 0x1p600 : 1;
    x *= scale;
    y *= scale;
    return sqrt(x * x + y * y) / scale;
}

static double whole_power(double base, int exponent)
{
    double power = isnan(base) ? NAN : 1;
    for (int bits = exponent < 0 ? -exponent : exponent; bits; bits /= 2, base *= base)
        power *= bits % 2 ? base : 1;
    return exponent < 0 ? 1 / power : power;
}

/* How many whole units `seconds` is into its period, also before 1970. */
static double units_into(double seconds, double period, double unit)
{
    double rest = fmod(floor(seconds), period);
    return floor((rest < 0 ? rest + period : rest) / unit) + 0.0;
}

/* The fraction of a second is kept apart, since the sum may round up into the next hour. */
static double part_of_time(enum operation operation, double seconds, double fraction)
{
    enum { HOUR = 3600, THURSDAY = 3 }; /* the weekday on which 1970 began */
    if (operation == OP_HOUR)
        return units_into(seconds, DAY, HOUR);
    if (operation == OP_WEEKDAY)
        return units_into(floor(seconds) + THURSDAY * DAY, 7 * DAY, DAY);
    return seconds + fraction;
}

/* ---- Cells ---- */

/* NaN for a gap, and WORD_VALUE for a word. */
static double cell_number(const struct formula_row *row, size_t column)
{
    const struct source *source = row->source;
    const struct cells *cells = &row->cells[column];
    double value = NAN;
    if (cells->missing && cells->missing[row->index])
        return NAN;
    if (cells->numbers.first)
        farout_numbers_widen(numbers_from(cells->numbers, row->index), 1, &value, 1);
    else if (cells->texts &&
             farout_cell_parse(cells->texts[row->index], NOTATION_PLAIN, &value) == CELL_WORD &&
             farout_list_has(source->job->format->na, cells->texts[row->index]))
        return NAN;
    return is_gap_value(source, column, value) ? NAN : value;
}

static double note_word(struct formula_row *row, size_t column, bool wanted_time)
{
    row->word_column = column;
    row->wanted_time = wanted_time;
    return NAN;
}

/* Where a word is allowed, it has a value that no number equals. */
static double column_value(const struct term *term, struct formula_row *row)
{
    const struct source *source = row->source;
    double value;
    if (is_derived(source, term->column)) {
        memcpy(&value, row->derived + (term->column - source->file_columns) * sizeof value,
               sizeof value);
        return value;
    }
    value = cell_number(row, term->column);
    bool key = has_only_keys(&source->columns[term->column]);
    if (!is_word_value(value) && !(key && fabs(value) >= SMALLEST_HASHED_KEY))
        return isfinite(value) ? value : NAN;
    if (term->takes_words)
        return key ? value : INFINITY;
    return note_word(row, term->column, false);
}

struct spelling {
    char bytes[UTF8_GROWTH * LONGEST_CONVERTED];
};

static struct text text_value(const struct term *term, const struct formula_row *row,
                              struct spelling *spelling)
{
    if (term->operation == OP_TEXT)
        return term->text;
    char digits[NUMBER_TEXT_SIZE];
    struct text text = farout_text_trim(cell_text(&row->cells[term->column], row->index, digits));
    if (text.length > LONGEST_CONVERTED)
        return text;
    return (struct text){spelling->bytes, farout_text_to_utf8(text, spelling->bytes)};
}

/* A time of day without a date has only an hour. */
static __attribute__((noinline)) double time_of_text(const struct term *term,
                                                     struct formula_row *row)
{
    size_t column = term->left->column;
    char digits[NUMBER_TEXT_SIZE];
    struct text text = farout_text_trim(cell_text(&row->cells[column], row->index, digits));
    struct instant time;
    double seconds;
    if (farout_list_has(row->source->job->format->na, text))
        return NAN;
    if (farout_time_parse_iso(text, &time) ||
        (term->operation == OP_HOUR && farout_time_parse(text, "", &time)))
        return part_of_time(term->operation, (double)time.whole, time.fraction);
    enum cell_kind kind = farout_cell_parse(text, NOTATION_PLAIN, &seconds);
    if (kind == CELL_NUMBER && !is_gap_value(row->source, column, seconds))
        return part_of_time(term->operation, seconds, 0);
    bool word = kind == CELL_WORD && !farout_text_is_any_case(text, "nat");
    return word ? note_word(row, column, true) : NAN;
}

/* A column may count in a unit and from a date of its own, as those of netCDF do. The parser cannot
 * know which, since a second table takes those of its reference later. */
static double time_of_number(const struct term *term, const struct source *source, double count)
{
    struct time_unit unit = {0};
    if (term->left->operation == OP_COLUMN)
        unit = source->columns[term->left->column].unit;
    if (unit.nanoseconds >= 1e9)
        count *= unit.nanoseconds / 1e9;
    else if (unit.nanoseconds > 0)
        count /= 1e9 / unit.nanoseconds;
    return isfinite(count) ? part_of_time(term->operation, unit.origin + count, 0) : NAN;
}

/* ---- Comparisons ---- */

static double outcome(const struct term *term, bool less, bool greater)
{
    return (term->outcomes & (less ? LESS : greater ? GREATER : EQUAL)) != 0;
}

static double compare_numbers(const struct term *term, double left, double right)
{
    return isnan(left) || isnan(right) ? NAN : outcome(term, (left < right), (left > right));
}

/* The files of a table may differ in a column's type, and a reader may widen the declared one. */
static bool is_float32(const struct term *term, const struct formula_row *row)
{
    if (term->operation != OP_COLUMN || is_derived(row->source, term->column))
        return false;
    struct numbers numbers = row->cells[term->column].numbers;
    if (numbers.first && numbers.type != VALUE_FLOAT64)
        return numbers.type == VALUE_FLOAT32;
    return row->source->columns[term->column].type == VALUE_FLOAT32;
}

/* Whether `value`, which is that of `other`, is a constant as float32 holds it. */
static bool holds_constant(const struct term *other, double value, const struct term *constant,
                           const struct formula_row *row)
{
    return constant->operation == OP_CONSTANT && value == round_to_float32(constant->value) &&
           is_float32(other, row);
}

static double compare_terms(const struct term *term, double left, double right,
                            const struct formula_row *row)
{
    if (holds_constant(term->left, left, term->right, row) ||
        holds_constant(term->right, right, term->left, row))
        return outcome(term, false, false);
    return compare_numbers(term, left, right);
}

static double compare_texts(const struct term *term, struct text left, struct text right)
{
    if (is_ordering(term->outcomes) && (left.length == 0 || right.length == 0))
        return NAN;
    int order = memcmp(left.bytes, right.bytes, min_size(left.length, right.length));
    return order ? outcome(term, (order < 0), (order > 0))
                 : outcome(term, (left.length < right.length), (left.length > right.length));
}

static double compare_digits(const struct term *term, struct formula_row *row, struct text left)
{
    __int128_t a, b;
    if (farout_whole_parse(left, &a) && farout_whole_parse(term->right->text, &b))
        return outcome(term, (a < b), (a > b));
    double x, y;
    farout_cell_parse(term->right->text, NOTATION_PLAIN, &y);
    if (farout_cell_parse(left, NOTATION_PLAIN, &x) != CELL_WORD ||
        farout_list_has(row->source->job->format->na, left))
        return compare_numbers(term, x, y);
    if (is_ordering(term->outcomes))
        note_word(row, term->left->column, false);
    return outcome(term, false, true);
}

static __attribute__((noinline)) double compare_spellings(const struct term *term,
                                                          struct formula_row *row)
{
    struct spelling room[2];
    struct text left = text_value(term->left, row, &room[0]);
    if (term->operation == OP_COMPARE_DIGITS)
        return compare_digits(term, row, left);
    struct text right = text_value(term->right, row, &room[1]);
    return compare_texts(term, farout_time_normalize(left, room[0].bytes),
                         farout_time_normalize(right, room[1].bytes));
}

/* ---- Terms ---- */

/* NOLINTBEGIN(misc-no-recursion): bounded by the length of a formula */

static double value_of(const struct term *term, struct formula_row *row);

/* One side that has the `decisive` value settles it, even if the other is a gap. */
static double connect(const struct term *term, struct formula_row *row, double decisive)
{
    double left = value_of(term->left, row);
    if (left == decisive)
        return left;
    double right = value_of(term->right, row);
    return right == decisive || !isnan(left) ? right : NAN;
}

static double calculate(const struct term *term, double x, double y)
{
    switch (term->operation) {
    case OP_NEGATE:
        return -x;
    case OP_ADD:
        return x + y;
    case OP_SUBTRACT:
        return x - y;
    case OP_MULTIPLY:
        return x * y;
    case OP_DIVIDE:
        return x / y;
    case OP_POWER:
        return whole_power(x, (int)term->value);
    case OP_LOG:
        return farout_log(x);
    case OP_LOG1P:
        return farout_log1p(x);
    case OP_LOG10:
        return farout_log10(x);
    case OP_EXP:
        return farout_exp(x);
    case OP_SIN:
        return farout_sin(x);
    case OP_COS:
        return farout_cos(x);
    case OP_SQRT:
        return sqrt(x);
    case OP_ABS:
        return fabs(x);
    case OP_FLOOR:
        return floor(x) + 0.0; /* never -0, which would be spelled as a band of its own */
    case OP_HYPOT:
        return portable_hypot(x, y);
    case OP_MIN:
        return x <= y || isnan(x) ? x : y;
    case OP_MAX:
        return x >= y || isnan(x) ? x : y;
    case OP_MISSING:
        return isnan(x);
    default:
        return 1 - x;
    }
}

static double value_of(const struct term *term, struct formula_row *row)
{
    switch (term->operation) {
    case OP_CONSTANT:
        return term->value;
    case OP_COLUMN:
        return column_value(term, row);
    case OP_COMPARE_TEXTS:
    case OP_COMPARE_DIGITS:
        return compare_spellings(term, row);
    case OP_AND:
    case OP_OR:
        return connect(term, row, term->operation == OP_OR);
    case OP_SECONDS:
    case OP_HOUR:
    case OP_WEEKDAY:
        if (term->left->operation == OP_COLUMN_TEXT)
            return time_of_text(term, row);
        return time_of_number(term, row->source, value_of(term->left, row));
    default:
        break;
    }
    double x = value_of(term->left, row);
    if (term->operation == OP_COMPARE)
        return compare_terms(term, x, value_of(term->right, row), row);
    double value = calculate(term, x, term->right ? value_of(term->right, row) : 0);
    return isfinite(value) ? value : NAN;
}

/* NOLINTEND(misc-no-recursion) */

double farout_formula_value(const struct formula *formula, struct formula_row *row)
{
    return value_of(formula->root, row);
}
