/* Makes the keys of categories. */
#include "source/category_key.h"

#include "base/text/number.h"
#include "base/text/utf8.h"
#include "formats/times.h"

#include <math.h>

enum { FIRST_SHORT_NUMBER = 15, LONGEST_CONVERTED = 1024 };

static double hashed_key(struct text text)
{
    uint64_t hash = farout_text_hash(text);
    uint64_t exponent = 1023 + 512 + (hash >> 52 & 0x1ff);
    return double_from_bits((hash & 0x800fffffffffffffU) | exponent << 52);
}

static double legacy_key(struct text text)
{
    double value;
    enum cell_kind kind = farout_cell_parse(text, NOTATION_PLAIN, &value);
    bool is_short = kind == CELL_NUMBER && text.length <= FIRST_SHORT_NUMBER;
    return kind == CELL_MISSING || is_short ? value : hashed_key(text);
}

/* In UTF-8, and a timestamp in its one spelling. */
static double word_key(struct text text)
{
    char utf8[UTF8_GROWTH * LONGEST_CONVERTED], time[LONGEST_TIME];
    if (text.length <= LONGEST_CONVERTED)
        text = (struct text){utf8, farout_text_to_utf8(text, utf8)};
    return hashed_key(farout_time_normalize(text, time));
}

/* The digits of a whole number, without a plus sign, leading zeros or a fraction of zeros. They are
 * empty for any other text. */
static struct text whole_digits(struct text text, char mark)
{
    const char *at = text.bytes, *end = at + text.length, *point = memchr(at, mark, text.length);
    for (const char *c = point ? point + 1 : end; c < end; c++)
        if (*c != '0')
            return text_of("");
    end = point ? point : end;
    at += at < end && (*at == '+' || *at == '-');
    while (at + 1 < end && *at == '0')
        at++;
    for (const char *c = at; c < end; c++)
        if (*c < '0' || *c > '9')
            return text_of("");
    return (struct text){at, (size_t)(end - at)};
}

/* `value` is the number that `text` rounds to. Whole numbers keep every digit. */
static double number_key(struct text text, char mark, double value)
{
    if (fabs(value) < 0x1p53)
        return value;
    struct text digits = whole_digits(text, mark);
    __int128_t whole;
    bool exact = farout_whole_parse(digits, &whole) && whole == (__int128_t)fabs(value);
    return digits.length == 0 || exact ? value
           : value < 0                 ? -hashed_key(digits)
                                       : hashed_key(digits);
}

/* Whether a column of numbers would spell the value so. Such text equals that number. */
static bool is_plainly_spelled(struct text text, double value)
{
    char plain[NUMBER_TEXT_SIZE];
    farout_numbers_format((struct numbers){&value, 0, VALUE_FLOAT64, false}, 0, plain);
    return text_is(text, plain) || whole_digits(text, '.').length + (value < 0) == text.length;
}

static bool has_leading_zero(struct text text)
{
    return text.length > 1 && text.bytes[0] == '0' && text.bytes[1] >= '0' && text.bytes[1] <= '9';
}

double farout_key_of_text(struct text text, enum key_rule rule, bool decimal_comma)
{
    text = farout_text_trim(text);
    if (rule == KEYS_LEGACY)
        return legacy_key(text);
    if (farout_category_is_missing(text))
        return NAN;
    double value;
    char mark = decimal_comma ? ',' : '.';
    const char *end = text.bytes + text.length;
    bool number =
        (farout_number_scan_marked(text.bytes, end, mark, &value) == end && isfinite(value)) ||
        farout_cell_parse(text, NOTATION_PLAIN, &value) == CELL_NUMBER;
    if (!number || (rule == KEYS_BY_TEXT && !is_plainly_spelled(text, value)) ||
        (rule == KEYS_BY_CODE && has_leading_zero(text)))
        return word_key(text);
    return number_key(text, mark, value);
}

/* Goes by way of the shortest text where widening would give another number: 0.1 in float32 is the
 * category 0.1, and a 64-bit integer may not fit. */
void farout_keys_of_numbers(struct numbers numbers, size_t count, enum key_rule rule, double *out,
                            size_t step)
{
    farout_numbers_widen(numbers, count, out, step);
    if (rule == KEYS_LEGACY || numbers.type == VALUE_FLOAT64)
        return;
    double exact_below = farout_value_fits_float(numbers.type) ? 0x1p24 : 0x1p53;
    for (size_t i = 0; i < count; i++, out += step) {
        if (!isfinite(*out) || (fabs(*out) < exact_below && *out == (double)(int64_t)*out))
            continue;
        char digits[NUMBER_TEXT_SIZE];
        struct text text = {digits, farout_numbers_format(numbers, i, digits)};
        *out = farout_key_of_text(text, KEYS_BY_VALUE, false);
    }
}
