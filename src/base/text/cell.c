/* Reads a cell of text as people and their tools write numbers and gaps. */
#include "base/numbers.h"
#include "base/text/amount.h"
#include "base/text/number.h"
#include "base/text/number_scan.h"

#include <math.h>

#define NO_BREAK_SPACE "\xc2\xa0"
#define MINUS_SIGN "\xe2\x88\x92"

#define EN_DASH "\xe2\x80\x93"
#define EM_DASH "\xe2\x80\x94"

#define MARK_INITIALS "nNiI?\\#<-+"

enum { LONGEST_MARK = 9, LONGEST_FORMATTED_NUMBER = 64, LONGEST_WHOLE = 38 };

static bool is_letter(char c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

/* The length of `prefix` if [at, end) starts with it, and otherwise 0. */
static size_t match(const char *at, const char *end, const char *prefix)
{
    size_t length = strlen(prefix);
    return (size_t)(end - at) >= length && memcmp(at, prefix, length) == 0 ? length : 0;
}

static bool is_missing_mark(struct text cell)
{
    static const char *const marks[] = {"na",  "nan",  "n/a",  "null", "none", "?",
                                        "\\n", "#n/a", "<na>", "--",   "inf",  "infinity"};
    if (cell.length > LONGEST_MARK || !strchr(MARK_INITIALS, *cell.bytes))
        return false;
    struct text signless = {cell.bytes + 1, cell.length - 1};
    if ((*cell.bytes == '-' || *cell.bytes == '+') &&
        (farout_text_is_any_case(signless, "nan") || farout_text_is_any_case(signless, "inf") ||
         farout_text_is_any_case(signless, "infinity")))
        return true;
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if ((*cell.bytes | 0x20) == (*marks[i] | 0x20) && farout_text_is_any_case(cell, marks[i]))
            return true;
    return false;
}

static bool is_formula_error(struct text cell)
{
    static const char *const errors[] = {"#div/0!", "#value!", "#ref!",
                                         "#num!",   "#name?",  "#null!"};
    for (size_t i = 0; cell.length > 0 && *cell.bytes == '#' && i < COUNT_OF(errors); i++)
        if (farout_text_is_any_case(cell, errors[i]))
            return true;
    return false;
}

/* Printed tables fill a gap with dashes, SAS and Stata with a point, and spreadsheets with the
 * error of a formula. */
static bool is_placeholder(struct text cell)
{
    size_t dashes = 0;
    while (dashes < cell.length && cell.bytes[dashes] == '-')
        dashes++;
    return dashes == cell.length || is_formula_error(cell) ||
           (cell.length == 1 && *cell.bytes == '.') ||
           (*cell.bytes == *EN_DASH &&
            (farout_text_is_any_case(cell, EN_DASH) || farout_text_is_any_case(cell, EM_DASH)));
}

/* The length of the thousands mark at `at`, or 0. */
static size_t thousands_mark(const char *at, const char *end, enum notation notation)
{
    static const char *const marks[] = {" ",
                                        "'",
                                        NO_BREAK_SPACE,
                                        "\xa0" /* the same in Latin-1 */,
                                        "\xe2\x80\xaf" /* narrow */,
                                        "\xe2\x80\x89" /* thin */,
                                        "\xe2\x80\x99" /* a curly apostrophe */};
    if (*at == ',' || *at == '.')
        return notation == (*at == ',' ? NOTATION_POINT : NOTATION_COMMA);
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (*at == *marks[i] && match(at, end, marks[i]))
            return strlen(marks[i]);
    return 0;
}

/* Reads a number with a typographic minus sign, thousands marks or Fortran's D exponent. */
static bool parse_formatted(struct text cell, enum notation notation, char mark, double *value)
{
    if (cell.length > LONGEST_FORMATTED_NUMBER)
        return false;
    const char *at = cell.bytes, *end = at + cell.length;
    char plain[LONGEST_FORMATTED_NUMBER];
    size_t length = 0;
    if (match(at, end, MINUS_SIGN) || match(at, end, EN_DASH)) {
        plain[length++] = '-';
        at += strlen(MINUS_SIGN);
    } else if (*at == '-' || *at == '+') {
        plain[length++] = *at++;
    }
    if (at == end || !(is_digit(*at) || *at == mark))
        return false;

    bool may_group = *at != '0';
    for (size_t groups = 0, before = 0;; groups++) {
        size_t digits = 0;
        for (; at < end && is_digit(*at); digits++)
            plain[length++] = *at++;
        size_t skip = at < end ? thousands_mark(at, end, notation) : 0;
        bool lakhs = digits == 2 && before <= 2 && skip && *at == ','; /* India's 12,34,567 */
        if (groups > 0 && digits != 3 && !lakhs)
            return false;
        before = digits;
        if (!skip)
            break;
        if (!may_group || digits > 3)
            return false;
        at += skip;
    }
    for (bool fraction = at < end && *at == mark; at < end; at++)
        plain[length++] = (char)(fraction && (*at == 'D' || *at == 'd') ? 'e' : *at);
    return farout_number_scan_marked(plain, plain + length, mark, value) == plain + length;
}

static bool parse_number(struct text cell, enum notation notation, double *value)
{
    const char *end = cell.bytes + cell.length;
    char mark = notation == NOTATION_COMMA ? ',' : '.';
    return farout_number_scan_marked(cell.bytes, end, mark, value) == end ||
           parse_formatted(cell, notation, mark, value);
}

static bool parse_amount(struct text cell, enum notation notation, double *value)
{
    bool negative;
    if (notation == NOTATION_PLAIN)
        return false;
    *value = 0;
    if (farout_amount_is_zero(cell))
        return true;
    if (!farout_amount_strip(&cell, &negative) || !parse_number(cell, notation, value))
        return false;
    *value = negative ? -*value : *value;
    return true;
}

/* Tells most words from numbers at once: a currency of three letters is followed by a space. */
static bool is_plain_word(struct text cell)
{
    return cell.length > 2 && is_letter(cell.bytes[0]) && is_letter(cell.bytes[1]) &&
           is_letter(cell.bytes[2]) && (cell.length == 3 || cell.bytes[3] != ' ');
}

enum cell_kind farout_cell_parse(struct text cell, enum notation notation, double *value)
{
    cell = farout_text_trim(cell);
    *value = NAN;
    if (cell.length == 0)
        return CELL_MISSING;

    double number;
    if (!is_plain_word(cell) &&
        (parse_number(cell, notation, &number) || parse_amount(cell, notation, &number))) {
        if (isinf(number))
            return CELL_MISSING;
        *value = number;
        return CELL_NUMBER;
    }
    if (farout_text_is_any_case(cell, "true") || farout_text_is_any_case(cell, "false")) {
        *value = cell.length == strlen("true");
        return CELL_NUMBER;
    }
    if (is_missing_mark(cell) || (notation != NOTATION_PLAIN && is_placeholder(cell)))
        return CELL_MISSING;
    *value = WORD_VALUE;
    return CELL_WORD;
}

double farout_cell_infinity(struct text cell)
{
    cell = farout_text_trim(cell);
    size_t sign = cell.length > 0 && (*cell.bytes == '-' || *cell.bytes == '+');
    struct text rest = {cell.bytes + sign, cell.length - sign};
    if (!farout_text_is_any_case(rest, "inf") && !farout_text_is_any_case(rest, "infinity"))
        return NAN;
    return *cell.bytes == '-' ? -INFINITY : INFINITY;
}

bool farout_whole_parse(struct text text, __int128_t *value)
{
    size_t sign = text.length > 0 && (*text.bytes == '-' || *text.bytes == '+');
    if (text.length == sign || text.length - sign > LONGEST_WHOLE)
        return false;
    __int128_t magnitude = 0;
    for (size_t i = sign; i < text.length; i++) {
        if (!is_digit(text.bytes[i]))
            return false;
        magnitude = magnitude * 10 + (text.bytes[i] - '0');
    }
    *value = *text.bytes == '-' ? -magnitude : magnitude;
    return true;
}

bool farout_category_is_missing(struct text cell)
{
    cell = farout_text_trim(cell);
    return cell.length == 0 || (is_missing_mark(cell) && !farout_text_is_any_case(cell, "na") &&
                                !farout_text_is_any_case(cell, "none"));
}
