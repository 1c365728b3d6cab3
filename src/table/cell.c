/* Reads a cell of text as people and their tools write numbers and gaps. */
#include "base/numbers.h"
#include "table/number.h"
#include "table/reader.h"

#include <math.h>

#define NO_BREAK_SPACE "\xc2\xa0"
#define MINUS_SIGN "\xe2\x88\x92"

enum { LONGEST_MARK = 9, LONGEST_DRESSED_NUMBER = 64, LONGEST_WHOLE = 38 };

static bool is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* The length of `prefix` if [at, end) starts with it, and otherwise 0. */
static size_t match(const char *at, const char *end, const char *prefix)
{
    size_t length = strlen(prefix);
    return (size_t)(end - at) >= length && memcmp(at, prefix, length) == 0 ? length : 0;
}

struct text farout_text_trim(struct text text)
{
    while (text.length > 0 && is_space(text.bytes[text.length - 1]))
        text.length--;
    while (text.length > 0 && is_space(*text.bytes))
        text = (struct text){text.bytes + 1, text.length - 1};
    return text;
}

bool farout_text_is(struct text text, const char *word)
{
    for (size_t i = 0; i < text.length; i++) {
        char c = text.bytes[i];
        if (!word[i] || (c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) != word[i])
            return false;
    }
    return !word[text.length];
}

static bool is_missing_mark(struct text cell)
{
    static const char *const marks[] = {"na",  "nan",  "n/a",  "null", "none", "?",
                                        "\\n", "#n/a", "<na>", "--",   "inf",  "infinity"};
    if (cell.length > LONGEST_MARK)
        return false;
    struct text signless = {cell.bytes + 1, cell.length - 1};
    if ((*cell.bytes == '-' || *cell.bytes == '+') &&
        (farout_text_is(signless, "nan") || farout_text_is(signless, "inf") ||
         farout_text_is(signless, "infinity")))
        return true;
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (farout_text_is(cell, marks[i]))
            return true;
    return false;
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
static bool parse_dressed(struct text cell, enum notation notation, char mark, double *value)
{
    if (cell.length > LONGEST_DRESSED_NUMBER)
        return false;
    const char *at = cell.bytes, *end = at + cell.length;
    char plain[LONGEST_DRESSED_NUMBER];
    size_t length = 0;
    if (match(at, end, MINUS_SIGN)) {
        plain[length++] = '-';
        at += strlen(MINUS_SIGN);
    } else if (*at == '-' || *at == '+') {
        plain[length++] = *at++;
    }
    if (at == end || !(is_digit(*at) || *at == mark))
        return false;

    bool may_group = *at != '0';
    for (size_t groups = 0;; groups++) {
        size_t digits = 0;
        for (; at < end && is_digit(*at); digits++)
            plain[length++] = *at++;
        if (groups > 0 && digits != 3)
            return false;
        size_t skip = at < end ? thousands_mark(at, end, notation) : 0;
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

enum cell_kind farout_cell_parse(struct text cell, enum notation notation, double *value)
{
    cell = farout_text_trim(cell);
    *value = NAN;
    if (cell.length == 0)
        return CELL_MISSING;

    const char *end = cell.bytes + cell.length;
    char mark = notation == NOTATION_COMMA ? ',' : '.';
    double number;
    if (farout_number_scan_marked(cell.bytes, end, mark, &number) == end ||
        parse_dressed(cell, notation, mark, &number)) {
        if (isinf(number))
            return CELL_MISSING;
        *value = number;
        return CELL_NUMBER;
    }
    if (farout_text_is(cell, "true") || farout_text_is(cell, "false")) {
        *value = cell.length == strlen("true");
        return CELL_NUMBER;
    }
    if (is_missing_mark(cell))
        return CELL_MISSING;
    *value = WORD_VALUE;
    return CELL_WORD;
}

double farout_cell_infinity(struct text cell)
{
    cell = farout_text_trim(cell);
    size_t sign = cell.length > 0 && (*cell.bytes == '-' || *cell.bytes == '+');
    struct text rest = {cell.bytes + sign, cell.length - sign};
    if (!farout_text_is(rest, "inf") && !farout_text_is(rest, "infinity"))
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

bool farout_cell_may_be_negative(struct text word)
{
    word = farout_text_trim(word);
    if (word.length < 2)
        return false;
    bool bracketed = word.bytes[0] == '(' && word.bytes[word.length - 1] == ')';
    struct text inner = {word.bytes + bracketed, word.length - 1 - bracketed};
    double value;
    return (bracketed || word.bytes[word.length - 1] == '-') &&
           (farout_cell_parse(inner, NOTATION_POINT, &value) == CELL_NUMBER ||
            farout_cell_parse(inner, NOTATION_COMMA, &value) == CELL_NUMBER);
}

bool farout_cells_have_word(const struct cells *cells, size_t row)
{
    double value;
    farout_numbers_widen(numbers_from(cells->numbers, row), 1, &value, 1);
    return is_word_value(value);
}

struct text farout_cells_word(const struct cells *cells, size_t row)
{
    if (cells->texts)
        return cells->texts[row];
    size_t first = 0;
    while (cells->words > 0 && first < row && !farout_cells_have_word(cells, first))
        first++;
    return cells->words > 0 && first == row ? cells->first_word : text_of("");
}

uint64_t farout_text_hash(struct text text)
{
    uint64_t hash = text.length;
    for (size_t i = 0; i < text.length; i++)
        hash = random_bits(hash ^ (unsigned char)text.bytes[i]);
    return hash;
}
