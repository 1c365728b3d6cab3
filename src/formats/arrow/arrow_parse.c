/* Reads the text of a value back into the bytes that Arrow stores: the reverse of
 * farout_arrow_text. */
#include "formats/arrow/arrow_field.h"

#include "formats/times.h"
#include "formats/type_set.h"

enum { SECONDS_A_DAY = 86400, NANOSECOND_DIGITS = 9, DECIMAL_DIGITS = 38 };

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

static bool parse_moment(const struct arrow_field *field, struct text text, void *to)
{
    static const int64_t a_second[] = {1, 1000, 1000000, 1000000000};
    struct instant instant, midnight = {0};
    if (!farout_time_parse(text, field->kind == KIND_TIME ? "" : "%Y-%m-%d", &instant))
        return false;
    if (field->kind == KIND_TIME)
        farout_time_parse(text_of("00:00"), "", &midnight);
    int64_t ticks_a_second = a_second[field->scale / 3],
            nanoseconds = llround(instant.fraction * 1e9);
    int64_t tick = a_second[(NANOSECOND_DIGITS - field->scale) / 3];
    __int128_t ticks =
        (__int128_t)(instant.whole - midnight.whole) * ticks_a_second + nanoseconds / tick;
    int64_t unit = field->kind == KIND_DATE && field->stored == VALUE_INT32 ? SECONDS_A_DAY : 1;
    return nanoseconds % tick == 0 && ticks % unit == 0 &&
           put_integer(ticks / unit, farout_value_size(field->stored), true, to);
}

enum cell_kind farout_arrow_parse(const struct arrow_field *field, struct text text,
                                  enum notation notation, void *to)
{
    if (text.length == 0)
        return CELL_MISSING;
    switch (field->kind) {
    case KIND_BITS:
    case KIND_NUMBER:
        return parse_number(field->stored, text, notation, to);
    case KIND_DECIMAL:
        return parse_decimal(field, text, to) ? CELL_NUMBER : CELL_WORD;
    case KIND_DATE:
    case KIND_TIME:
    case KIND_TIMESTAMP:
        return parse_moment(field, text, to) ? CELL_NUMBER : CELL_WORD;
    default:
        return CELL_WORD;
    }
}
