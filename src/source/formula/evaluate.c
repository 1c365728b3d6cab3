/* Evaluates formulas, with only those operations that IEEE 754 rounds correctly. */
#include "base/text/utf8.h"
#include "formats/times.h"
#include "job/settings/format.h"
#include "source/formula/formula.h"

#include <math.h>

enum { LONGEST_CONVERTED = 256 }; /* longer text is compared in the encoding that it has */

/* ---- Functions ---- */

/* Carried in two parts, so that it errs by little over half a unit in the last place, and a power
 * of ten gives a whole number. */
static double portable_log10(double x)
{
    static const double log10_2[] = {0x1.34413509f79ffp-2, -0x1.9dc1da994fd21p-59};
    static const double log10_e[] = {0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57};
    if (!(x > 0))
        return NAN;
    int octave;
    double fraction = frexp(x, &octave);
    if (fraction < M_SQRT1_2) {
        fraction *= 2;
        octave--;
    }
    /* ln f = 2 (s + s³/3 + s⁵/5 ...), where s = (f - 1) / (f + 1) */
    double above = fraction - 1, below = 2 + above, below_low = (2 - below) + above;
    double s = above / below, s_low = (fma(-s, below, above) - s * below_low) / below;
    double series = 0;
    for (int power = 25; power > 1; power -= 2)
        series = (series + 1.0 / power) * (s * s);
    double ln = 2 * s, ln_low = 2 * (s_low + s * series);

    double whole = octave * log10_2[0], part = ln * log10_e[0], sum = whole + part;
    double low = fma(octave, log10_2[0], -whole) + octave * log10_2[1] +
                 fma(ln, log10_e[0], -part) + ln * log10_e[1] + ln_low * log10_e[0];
    return sum + (low + ((whole - sum) + part));
}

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
    row->word_column = term->column;
    return NAN;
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
        row->word_column = term->left->column;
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
    case OP_LOG10:
        return portable_log10(x);
    case OP_SQRT:
        return sqrt(x);
    case OP_ABS:
        return fabs(x);
    case OP_HYPOT:
        return portable_hypot(x, y);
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
