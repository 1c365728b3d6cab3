/* Converts stored values to floating point and to text. */
#include "formats/values.h"

#include "base/text/decimal.h"
#include "base/text/number.h"
#include "base/vectors.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name, *code;
    unsigned char size;
    bool fits_float;
} types[] = {
    [VALUE_BOOL] = {"bool", "b1", 1, true},       [VALUE_INT8] = {"int8", "i1", 1, true},
    [VALUE_UINT8] = {"uint8", "u1", 1, true},     [VALUE_INT16] = {"int16", "i2", 2, true},
    [VALUE_UINT16] = {"uint16", "u2", 2, true},   [VALUE_INT32] = {"int32", "i4", 4, false},
    [VALUE_UINT32] = {"uint32", "u4", 4, false},  [VALUE_INT64] = {"int64", "i8", 8, false},
    [VALUE_UINT64] = {"uint64", "u8", 8, false},  [VALUE_FLOAT16] = {"float16", "f2", 2, true},
    [VALUE_FLOAT32] = {"float32", "f4", 4, true}, [VALUE_FLOAT64] = {"float64", "f8", 8, false},
    [VALUE_TEXT] = {"text", "", 0, false},        [VALUE_OTHER] = {"other", "", 0, false},
};

size_t farout_value_size(enum value_type type)
{
    return types[type].size;
}

const char *farout_value_type_name(enum value_type type)
{
    return types[type].name;
}

const char *farout_value_type_code(enum value_type type)
{
    return types[type].code;
}

bool farout_value_type_parse(struct text code, enum value_type *type, bool *swapped)
{
    if (code.length > 0 && *code.bytes && strchr("<>|=", *code.bytes)) {
        *swapped = *code.bytes == (HOST_IS_BIG_ENDIAN ? '<' : '>');
        code = (struct text){code.bytes + 1, code.length - 1};
    }
    *type = VALUE_OTHER;
    for (size_t i = 0; i < VALUE_TEXT; i++)
        if (text_is(code, types[i].code))
            *type = (enum value_type)i;
    return *type != VALUE_OTHER;
}

bool farout_value_fits_float(enum value_type type)
{
    return types[type].fits_float;
}

INLINED uint16_t load16(const char *at, bool swapped)
{
    uint16_t bits;
    memcpy(&bits, at, sizeof bits);
    return swapped ? __builtin_bswap16(bits) : bits;
}

INLINED uint32_t load32(const char *at, bool swapped)
{
    uint32_t bits;
    memcpy(&bits, at, sizeof bits);
    return swapped ? __builtin_bswap32(bits) : bits;
}

INLINED uint64_t load64(const char *at, bool swapped)
{
    uint64_t bits;
    memcpy(&bits, at, sizeof bits);
    return swapped ? __builtin_bswap64(bits) : bits;
}

INLINED float float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

INLINED float float_from_half(uint32_t half)
{
    uint32_t sign = (half & 0x8000) << 16, magnitude = half & 0x7fff;
    if (magnitude < 0x400)
        return copysignf((float)magnitude * 0x1p-24F, float_from_bits(sign));
    uint32_t rebias = magnitude < 0x7c00 ? 127 - 15 : 255 - 31;
    return float_from_bits(sign | ((magnitude << 13) + (rebias << 23)));
}

INLINED double load(const char *at, enum value_type type, bool swapped)
{
    switch (type) {
    case VALUE_BOOL:
        return *at != 0;
    case VALUE_INT8:
        return (int8_t)*at;
    case VALUE_UINT8:
        return (uint8_t)*at;
    case VALUE_INT16:
        return (int16_t)load16(at, swapped);
    case VALUE_UINT16:
        return load16(at, swapped);
    case VALUE_INT32:
        return (int32_t)load32(at, swapped);
    case VALUE_UINT32:
        return load32(at, swapped);
    case VALUE_INT64:
        return (double)(int64_t)load64(at, swapped);
    case VALUE_UINT64:
        return (double)load64(at, swapped);
    case VALUE_FLOAT16:
        return float_from_half(load16(at, swapped));
    case VALUE_FLOAT32:
        return float_from_bits(load32(at, swapped));
    default:
        return double_from_bits(load64(at, swapped));
    }
}

/* This loop is compiled once for each type, so that it has no branches and vectorises. */
INLINED void convert_each(struct numbers from, size_t count, void *out, bool narrow, size_t step)
{
    for (size_t i = 0; i < count; i++) {
        double value = load((const char *)from.first + i * from.stride, from.type, from.swapped);
        if (narrow)
            ((float *)out)[i * step] = (float)value;
        else
            ((double *)out)[i * step] = value;
    }
}

INLINED void convert_as(enum value_type type, struct numbers from, size_t count, void *out,
                        bool narrow, size_t step)
{
    size_t size = types[type].size;
    if (from.swapped)
        convert_each((struct numbers){from.first, from.stride, type, true}, count, out, narrow,
                     step);
    else if (from.stride == size && step == 1)
        convert_each((struct numbers){from.first, size, type, false}, count, out, narrow, 1);
    else
        convert_each((struct numbers){from.first, from.stride, type, false}, count, out, narrow,
                     step);
}

INLINED void convert(struct numbers from, size_t count, void *out, bool narrow, size_t step)
{
#define CONVERT(type)                                                                              \
    case type:                                                                                     \
        convert_as(type, from, count, out, narrow, step);                                          \
        break
    switch (from.type) {
        CONVERT(VALUE_BOOL);
        CONVERT(VALUE_INT8);
        CONVERT(VALUE_UINT8);
        CONVERT(VALUE_INT16);
        CONVERT(VALUE_UINT16);
        CONVERT(VALUE_INT32);
        CONVERT(VALUE_UINT32);
        CONVERT(VALUE_INT64);
        CONVERT(VALUE_UINT64);
        CONVERT(VALUE_FLOAT16);
        CONVERT(VALUE_FLOAT32);
        CONVERT(VALUE_FLOAT64);
    default:
        break;
    }
#undef CONVERT
}

static ALSO_FOR_AVX2 void widen_floats(const void *floats, size_t count, double *restrict out)
{
    convert_each((struct numbers){floats, sizeof(float), VALUE_FLOAT32, false}, count, out, false,
                 1);
}

void farout_numbers_widen(struct numbers numbers, size_t count, double *out, size_t step)
{
    if (numbers.type == VALUE_FLOAT32 && numbers.stride == sizeof(float) && !numbers.swapped &&
        step == 1)
        widen_floats(numbers.first, count, out);
    else
        convert(numbers, count, out, false, step);
}

void farout_numbers_narrow(struct numbers numbers, size_t count, float *out, size_t step)
{
    convert(numbers, count, out, true, step);
}

static size_t format_digits(double value, int digits, char out[NUMBER_TEXT_SIZE])
{
    char local[2 * NUMBER_TEXT_SIZE];
    snprintf(local, sizeof local, "%.*g", digits, value);
    /* Whatever is not part of a C number is the locale's decimal mark. */
    size_t length = 0;
    for (const char *at = local; *at; at++) {
        if (strchr("0123456789+-einf", *at))
            out[length++] = *at;
        else if (length > 0 && out[length - 1] != '.')
            out[length++] = '.';
    }
    out[length] = '\0';
    return length;
}

/* The float64 nearest to the shortest decimal that reads back as a float32 of everyday size. Both
 * operands of the division are exact, so it rounds as reading the decimal would. */
static bool shorten(double single, double *decimal)
{
    double magnitude = fabs(single), scale = 1;
    if (magnitude < 1e-12 || magnitude > 1e6)
        return false;
    while (magnitude * scale < 1e5)
        scale *= 10;
    for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++, scale *= 10) {
        *decimal = rint(single * scale) / scale;
        if ((float)*decimal == single)
            return true;
    }
    return false;
}

size_t farout_numbers_format(struct numbers numbers, size_t index, char out[NUMBER_TEXT_SIZE])
{
    const char *at = (const char *)numbers.first + index * numbers.stride;
    if (numbers.type == VALUE_UINT64)
        return (size_t)snprintf(out, NUMBER_TEXT_SIZE, "%" PRIu64, load64(at, numbers.swapped));
    if (numbers.type == VALUE_INT64)
        return farout_decimal_integer((int64_t)load64(at, numbers.swapped), out);
    double value = load(at, numbers.type, numbers.swapped);
    if (isnan(value))
        return (size_t)snprintf(out, NUMBER_TEXT_SIZE, "%s", "");
    if (numbers.type == VALUE_BOOL)
        return (size_t)snprintf(out, NUMBER_TEXT_SIZE, "%s", value != 0 ? "true" : "false");
    if (fabs(value) < 1e16 && value == (double)(int64_t)value)
        return farout_decimal_integer((int64_t)value, out);
    if (numbers.type == VALUE_FLOAT64)
        return farout_decimal_real(value, out);
    double decimal;
    if (shorten(value, &decimal))
        return farout_decimal_real(decimal, out);

    for (int digits = FLT_DIG;; digits++) {
        size_t length = format_digits(value, digits, out);
        double again;
        if (digits == FLT_DECIMAL_DIG || !farout_number_scan(out, out + length, &again) ||
            (float)again == value)
            return length;
    }
}
