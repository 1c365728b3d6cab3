/* Reads single values out of Arrow arrays, and gives those that are not plain numbers a text. */
#include "formats/arrow/arrow_field.h"

#include "base/text/number.h"

#include <inttypes.h>
#include <time.h>

enum { SECONDS_A_DAY = 86400, MAX_LIMBS = 8, VALUE_TEXT_SIZE = 256 };

/* A mapped file need not be aligned. */
#define LOAD(type, values, slot)                                                                   \
    (*(type *)memcpy(&(type){0}, (const char *)(values) + (size_t)(slot) * sizeof(type),           \
                     sizeof(type)))

int64_t farout_arrow_integer(const void *integers, enum value_type type, int64_t slot)
{
    switch (type) {
    case VALUE_INT8:
        return LOAD(int8_t, integers, slot);
    case VALUE_UINT8:
        return LOAD(uint8_t, integers, slot);
    case VALUE_INT16:
        return LOAD(int16_t, integers, slot);
    case VALUE_UINT16:
        return LOAD(uint16_t, integers, slot);
    case VALUE_INT32:
        return LOAD(int32_t, integers, slot);
    case VALUE_UINT32:
        return LOAD(uint32_t, integers, slot);
    default:
        return LOAD(int64_t, integers, slot);
    }
}

int64_t farout_arrow_list(const struct arrow_field *field, const struct ArrowArray *array,
                          int64_t slot, int64_t *start)
{
    if (field->kind == KIND_FIXED_LIST) {
        *start = slot * (int64_t)field->size;
        return (int64_t)field->size;
    }
    *start = farout_arrow_integer(array->buffers[1], field->stored, slot);
    if (field->kind == KIND_LIST_VIEW)
        return farout_arrow_integer(array->buffers[2], field->stored, slot);
    return farout_arrow_integer(array->buffers[1], field->stored, slot + 1) - *start;
}

/* ---- Decimals: a two's-complement integer of up to 256 bits, over a power of ten ---- */

struct magnitude {
    uint32_t limbs[MAX_LIMBS]; /* the lowest first */
    size_t count;              /* without leading zeros */
    bool negative;
};

static struct magnitude load_magnitude(const struct arrow_field *field,
                                       const struct ArrowArray *array, int64_t slot)
{
    size_t count = field->size / sizeof(uint32_t);
    const char *bytes = (const char *)array->buffers[1] + (size_t)slot * field->size;
    struct magnitude value = {.negative =
                                  LOAD(int32_t, bytes, HOST_IS_BIG_ENDIAN ? 0 : count - 1) < 0};
    uint64_t carry = value.negative;
    for (size_t i = 0; i < count; i++) {
        uint32_t limb = LOAD(uint32_t, bytes, HOST_IS_BIG_ENDIAN ? count - 1 - i : i);
        carry += value.negative ? ~limb : limb;
        value.limbs[i] = (uint32_t)carry;
        carry >>= 32;
        if (value.limbs[i])
            value.count = i + 1;
    }
    return value;
}

static char take_last_digit(struct magnitude *value)
{
    uint64_t rest = 0;
    for (size_t i = value->count; i-- > 0;) {
        rest = rest << 32 | value->limbs[i];
        value->limbs[i] = (uint32_t)(rest / 10);
        rest %= 10;
    }
    if (value->count && !value->limbs[value->count - 1])
        value->count--;
    return (char)('0' + rest);
}

/* Writes from the end of `out` backwards. */
static struct text decimal_text(struct magnitude value, int scale, char out[VALUE_TEXT_SIZE])
{
    char *end = out + VALUE_TEXT_SIZE;
    char *cursor = end;
    for (int i = scale; i < 0 && value.count; i++)
        *--cursor = '0';
    for (int digits = 0; value.count || digits == 0 || digits <= scale; digits++) {
        if (digits && digits == scale)
            *--cursor = '.';
        *--cursor = take_last_digit(&value);
    }
    if (value.negative)
        *--cursor = '-';
    return (struct text){cursor, (size_t)(end - cursor)};
}

static int64_t power_of_ten(int exponent)
{
    int64_t power = 1;
    while (exponent-- > 0)
        power *= 10;
    return power;
}

double farout_arrow_decimal(const struct arrow_field *field, const struct ArrowArray *array,
                            int64_t slot)
{
    struct magnitude value = load_magnitude(field, array, slot);
    uint64_t low = (uint64_t)value.limbs[1] << 32 | value.limbs[0];
    double number = 0;
    if (value.count <= 2 && low >> 53 == 0 && field->scale >= 0 && field->scale <= 18) {
        /* Both operands are exact, so the division is the only rounding. */
        number = (double)low / (double)power_of_ten(field->scale);
        return value.negative ? -number : number;
    }
    char digits[VALUE_TEXT_SIZE];
    struct text text = decimal_text(value, field->scale, digits);
    farout_number_scan(text.bytes, text.bytes + text.length, &number);
    return number;
}

/* ---- Dates and times, in ISO 8601 ---- */

/* Writes a mark, unless it is 0, and then so many digits. sprintf would take ten times as long. */
static char *put_digits(char *to, char mark, int64_t value, int count)
{
    if (mark)
        *to++ = mark;
    for (int i = count; i-- > 0; value /= 10)
        to[i] = (char)('0' + value % 10);
    return to + count;
}

static char *put_date(char *to, const struct tm *date)
{
    long year = date->tm_year + 1900L;
    to = year >= 0 && year <= 9999 ? put_digits(to, 0, year, 4) : to + sprintf(to, "%04ld", year);
    return put_digits(put_digits(to, '-', date->tm_mon + 1, 2), '-', date->tm_mday, 2);
}

static struct text moment_text(const struct arrow_field *field, int64_t ticks,
                               char out[VALUE_TEXT_SIZE])
{
    int64_t stored = ticks;
    if (field->is_period && !farout_period_start(field->period, stored, &ticks))
        return (struct text){out, (size_t)sprintf(out, "%" PRId64, stored)};
    int64_t per_second = power_of_ten(field->scale);
    int64_t fraction = ticks % per_second;
    time_t seconds = ticks / per_second - (fraction < 0);
    fraction += fraction < 0 ? per_second : 0;
    if (field->kind == KIND_DATE && field->stored == VALUE_INT32)
        seconds *= SECONDS_A_DAY;

    struct tm moment;
    if (!gmtime_r(&seconds, &moment)) /* the year is beyond an int */
        return (struct text){out, (size_t)sprintf(out, "%" PRId64, ticks)};
    char *end = out;
    if (field->kind != KIND_TIME)
        end = put_date(end, &moment);
    if (field->kind != KIND_DATE) {
        end = put_digits(end, field->kind == KIND_TIMESTAMP ? 'T' : 0, moment.tm_hour, 2);
        end = put_digits(put_digits(end, ':', moment.tm_min, 2), ':', moment.tm_sec, 2);
    }
    if (field->kind != KIND_DATE && fraction)
        end = put_digits(end, '.', fraction, field->scale);
    if (field->is_utc)
        *end++ = 'Z';
    return (struct text){out, (size_t)(end - out)};
}

/* ---- Strings and bytes ---- */

static struct text string_text(const struct arrow_field *field, const struct ArrowArray *array,
                               int64_t slot)
{
    int64_t start;
    int64_t length = farout_arrow_list(field, array, slot, &start);
    return (struct text){length ? (const char *)array->buffers[2] + start : "", (size_t)length};
}

/* A view is four 32-bit words: a length, and then a short string itself, or else the first bytes,
 * the buffer and the offset of a long one. */
static struct text view_text(const struct ArrowArray *array, int64_t slot)
{
    const char *view = (const char *)array->buffers[1] + 16 * slot;
    size_t length = LOAD(uint32_t, view, 0);
    if (length <= 12)
        return (struct text){view + 4, length};
    const char *buffer = array->buffers[2 + LOAD(int32_t, view, 2)];
    return (struct text){buffer + LOAD(int32_t, view, 3), length};
}

static farout_status hex_text(const struct arrow_field *field, const uint8_t *bytes,
                              struct pool *pool, struct text *text, farout_error *error)
{
    static const char digits[] = "0123456789abcdef";
    char *out;
    FAROUT_TRY(POOL_TAKE(pool, out, 2 * field->size + 4, error));
    size_t length = 0;
    for (size_t i = 0; i < field->size; i++) {
        if (field->is_uuid && (i == 4 || i == 6 || i == 8 || i == 10))
            out[length++] = '-';
        out[length++] = digits[bytes[i] >> 4];
        out[length++] = digits[bytes[i] & 15];
    }
    *text = (struct text){out, length};
    return FAROUT_OK;
}

farout_status farout_arrow_text(const struct arrow_field *field, const struct ArrowArray *array,
                                int64_t slot, struct pool *pool, struct text *text,
                                farout_error *error)
{
    const uint8_t *values = array->buffers[1];
    char out[VALUE_TEXT_SIZE];
    struct text made;
    switch (field->kind) {
    case KIND_STRING:
        *text = string_text(field, array, slot);
        return FAROUT_OK;
    case KIND_STRING_VIEW:
        *text = view_text(array, slot);
        return FAROUT_OK;
    case KIND_BYTES:
        return hex_text(field, values + (size_t)slot * field->size, pool, text, error);
    case KIND_DECIMAL:
        made = decimal_text(load_magnitude(field, array, slot), field->scale, out);
        break;
    case KIND_NUMBER: {
        struct numbers numbers = {values, farout_value_size(field->stored), field->stored, false};
        made = (struct text){out, farout_numbers_format(numbers, (size_t)slot, out)};
        break;
    }
    default:
        made = moment_text(field, farout_arrow_integer(values, field->stored, slot), out);
    }
    *text = (struct text){farout_pool_copy(pool, made, error), made.length};
    return text->bytes ? FAROUT_OK : FAROUT_ERROR_MEMORY;
}
