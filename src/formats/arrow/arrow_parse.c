/* Reads the text of a value back into the bytes that Arrow stores: the reverse of
 * farout_arrow_text. */
#include "formats/arrow/arrow_field.h"

#include "base/text/number_scan.h"
#include "formats/type_set.h"

enum { SECONDS_A_DAY = 86400, DECIMAL_DIGITS = 38 };

/* Returns whether the integer fits in so many bytes. */
static bool put_integer(__int128_t value, size_t size, bool is_signed, void *to)
{
    memcpy(to, (const char *)&value + (HOST_IS_BIG_ENDIAN ? sizeof value - size : 0), size);
    if (size == sizeof value)
        return true;
    __int128_t count = (__int128_t)1 << 8 * size;
    return is_signed ? value >= -count / 2 && value < count / 2 : value >= 0 && value < count;
}

static bool is_signed(enum value_type type)
{
    return type == VALUE_INT8 || type == VALUE_INT16 || type == VALUE_INT32 || type == VALUE_INT64;
}

static enum cell_kind parse_number(enum value_type type, struct text text, enum notation notation,
                                   void *to)
{
    size_t size = farout_value_size(type);
    __int128_t whole;
    if (type > VALUE_BOOL && type < VALUE_FLOAT16 &&
        farout_whole_parse(farout_text_trim(text), &whole))
        return put_integer(whole, size, is_signed(type), to) ? CELL_NUMBER : CELL_WORD;

    double value;
    enum cell_kind kind = farout_cell_parse(text, notation, &value);
    if (kind == CELL_MISSING)
        value = farout_cell_infinity(text);
    if (isnan(value))
        return kind;
    if (type == VALUE_FLOAT64)
        memcpy(to, &value, size);
    else if (type == VALUE_FLOAT32)
        memcpy(to, &(float){(float)value}, size);
    else if (type == VALUE_FLOAT16 || value != trunc(value) || fabs(value) >= LARGEST_EXACT ||
             (type == VALUE_BOOL && value > 1) ||
             !put_integer((__int128_t)value, size, is_signed(type), to))
        return CELL_WORD;
    return CELL_NUMBER;
}

static bool parse_decimal(const struct arrow_field *field, struct text text, void *to)
{
    const char *point = memchr(text.bytes, '.', text.length);
    size_t before = point ? (size_t)(point - text.bytes) : text.length;
    size_t after = point ? text.length - before - 1 : 0, scale = (size_t)field->scale;
    char digits[DECIMAL_DIGITS + sizeof "-0"];
    __int128_t whole;
    if (field->scale < 0 || after > scale || before + scale > sizeof digits ||
        field->size > sizeof whole)
        return false;
    memset(digits, '0', sizeof digits);
    memcpy(mempcpy(digits, text.bytes, before), text.bytes + text.length - after, after);
    return farout_whole_parse((struct text){digits, before + scale}, &whole) &&
           put_integer(whole, field->size, true, to);
}

/* ---- Dates and times in ISO 8601, for which strptime would take most of the writing ---- */

/* Takes one of the characters in `marks`, if that comes next. */
static bool take_mark(struct text *rest, const char *marks)
{
    bool found = rest->length > 0 && *rest->bytes && strchr(marks, *rest->bytes);
    *rest = (struct text){rest->bytes + found, rest->length - found};
    return found;
}

static bool take_digits(struct text *rest, size_t count, int64_t *value)
{
    if (rest->length < count)
        return false;
    for (*value = 0; count > 0 && is_digit(*rest->bytes); count--, rest->length--)
        *value = *value * 10 + *rest->bytes++ - '0';
    return count == 0;
}

/* Gives days since 1970. Years are counted from March, so that a leap day ends one, and from a
 * whole cycle before year 0, so that none is negative. */
static bool take_date(struct text *rest, int64_t *days)
{
    enum { CYCLE_YEARS = 400, DAYS_TO_1970 = 146097 + 719469 };
    int64_t year, month, day;
    if (!take_digits(rest, 4, &year) || !take_mark(rest, "-") || !take_digits(rest, 2, &month) ||
        !take_mark(rest, "-") || !take_digits(rest, 2, &day))
        return false;
    year += CYCLE_YEARS - (month < 3);
    int64_t in_year = (153 * ((month + 9) % 12) + 2) / 5 + day;
    *days = 365 * year + year / 4 - year / 100 + year / 400 + in_year - DAYS_TO_1970;
    return month >= 1 && month <= 12 && day >= 1 && day <= 31;
}

static bool take_clock(struct text *rest, int64_t *seconds)
{
    int64_t hour, minute, second;
    if (!take_digits(rest, 2, &hour) || !take_mark(rest, ":") || !take_digits(rest, 2, &minute) ||
        !take_mark(rest, ":") || !take_digits(rest, 2, &second))
        return false;
    *seconds = (hour * 60 + minute) * 60 + second;
    return true;
}

static bool parse_moment(const struct arrow_field *field, struct text text, void *to)
{
    int64_t days = 0, seconds = 0, digit;
    if (field->kind != KIND_TIME && !take_date(&text, &days))
        return false;
    if (field->kind == KIND_TIMESTAMP)
        take_mark(&text, "T ");
    if (field->kind != KIND_DATE && !take_clock(&text, &seconds))
        return false;
    bool in_days = field->kind == KIND_DATE && field->stored == VALUE_INT32;
    __int128_t ticks = in_days ? days : days * SECONDS_A_DAY + seconds;
    bool has_fraction = take_mark(&text, ".");
    for (int i = 0; i < field->scale; i++)
        ticks = ticks * 10 + (has_fraction && take_digits(&text, 1, &digit) ? digit : 0);
    take_mark(&text, "Z");
    return text.length == 0 && put_integer(ticks, farout_value_size(field->stored), true, to);
}

/* ---- Any of those ---- */

bool farout_arrow_can_parse(const struct arrow_field *field)
{
    return (field->kind >= KIND_BITS && field->kind <= KIND_DECIMAL) ||
           (field->kind >= KIND_DATE && field->kind <= KIND_TIMESTAMP);
}

enum cell_kind farout_arrow_parse(const struct arrow_field *field, struct text text,
                                  enum notation notation, void *to)
{
    if (text.length == 0)
        return CELL_MISSING;
    if (field->kind == KIND_BITS || field->kind == KIND_NUMBER)
        return parse_number(field->stored, text, notation, to);
    bool fits = (field->kind == KIND_DECIMAL ? parse_decimal : parse_moment)(field, text, to);
    return fits ? CELL_NUMBER : CELL_WORD;
}
