/* VOTable's datatypes, and its two ways to write a value: as text, and as big-endian bytes. */
#include "formats/astro/votable_field.h"

#include "base/numbers.h"
#include "base/text/number.h"
#include "base/text/utf8.h"
#include "formats/lines.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define SEPARATORS " \t\r\n,"

/* ---- Declarations ---- */

/* Such as 3, 2x3, *, 10* or 2x*. Returns the number of axes, or 0 if it is malformed. */
static size_t parse_arraysize(const char *at, struct votable_field *field)
{
    for (size_t axes = 1;; axes++, at++) {
        size_t digits = strspn(at, "0123456789");
        if (at[digits] == '*') {
            field->is_variable = true;
            return at[digits + 1] ? 0 : axes;
        }
        if (!digits || __builtin_mul_overflow(field->count, strtoul(at, NULL, 10), &field->count) ||
            field->count > MAX_LINE_BYTES)
            return 0;
        at += digits;
        if (*at != 'x')
            return *at ? 0 : axes;
    }
}

static bool parse_datatype(const char *datatype, struct votable_field *field)
{
    static const struct {
        const char *name;
        enum primitive primitive;
        enum value_type type;
        size_t size;
    } types[] = {
        {"boolean", PRIMITIVE_BOOLEAN, VALUE_BOOL, 1},
        {"bit", PRIMITIVE_BIT, VALUE_BOOL, 1},
        {"unsignedByte", PRIMITIVE_NUMBER, VALUE_UINT8, 1},
        {"short", PRIMITIVE_NUMBER, VALUE_INT16, 2},
        {"int", PRIMITIVE_NUMBER, VALUE_INT32, 4},
        {"long", PRIMITIVE_NUMBER, VALUE_INT64, 8},
        {"float", PRIMITIVE_NUMBER, VALUE_FLOAT32, 4},
        {"double", PRIMITIVE_NUMBER, VALUE_FLOAT64, 8},
        {"floatComplex", PRIMITIVE_NUMBER, VALUE_OTHER, 8},
        {"doubleComplex", PRIMITIVE_NUMBER, VALUE_OTHER, 16},
        {"char", PRIMITIVE_CHAR, VALUE_TEXT, 1},
        {"unicodeChar", PRIMITIVE_WIDE, VALUE_TEXT, 2},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(datatype, types[i].name) == 0) {
            field->primitive = types[i].primitive;
            field->type = types[i].type;
            field->size = types[i].size;
            return true;
        }
    }
    return false;
}

farout_status farout_votable_field_declare(struct votable_field *field, const char *name,
                                           const char *datatype, const char *arraysize,
                                           struct schema *schema, farout_error *error)
{
    *field = (struct votable_field){.count = 1, .first = schema->count, .null_value = NAN};
    field->name = farout_pool_copy(&schema->pool, text_of(name ? name : "without a name"), error);
    if (!field->name)
        return FAROUT_ERROR_MEMORY;
    datatype = datatype ? datatype : "char";
    if (!parse_datatype(datatype, field))
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s, column %s: '%s' is not a VOTable datatype", schema->file,
                           field->name, farout_excerpt(text_of(datatype)).text);
    size_t axes = arraysize && *arraysize ? parse_arraysize(arraysize, field) : 1;
    if (axes == 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s, column %s: '%s' is not a valid arraysize",
                           schema->file, field->name, farout_excerpt(text_of(arraysize)).text);

    if (field->type == VALUE_TEXT ? axes > 1 : field->is_variable || field->count == 0)
        field->type = VALUE_OTHER;
    field->columns = is_numeric(field->type) ? field->count : 1;
    if (field->columns == 1)
        return farout_schema_add(schema, name, field->type, error);
    return farout_schema_add_vector(schema, name, field->columns, field->type, error);
}

/* Rewrites what VOTable allows beyond ordinary numbers: T, F and hexadecimal. */
static struct text plain_number(const struct votable_field *field, struct text text,
                                char out[NUMBER_TEXT_SIZE])
{
    if (field->type == VALUE_BOOL && text.length == 1 && strchr("TtFf", *text.bytes))
        return text_of(*text.bytes == 'T' || *text.bytes == 't' ? "true" : "false");
    if (field->type >= VALUE_FLOAT16 || text.length < 3 || text.length > 2 + 2 * field->size ||
        text.bytes[0] != '0' || (text.bytes[1] != 'x' && text.bytes[1] != 'X'))
        return text;
    char *end;
    snprintf(out, NUMBER_TEXT_SIZE, "%.*s", (int)text.length, text.bytes);
    uint64_t bits = strtoull(out, &end, 16);
    if (*end)
        return text;
    uint64_t sign = field->type == VALUE_UINT8 ? 0 : (uint64_t)1 << (8 * field->size - 1);
    snprintf(out, NUMBER_TEXT_SIZE, "%" PRId64, (int64_t)((bits ^ sign) - sign));
    return text_of(out);
}

farout_status farout_votable_field_set_null(struct votable_field *field, const char *null,
                                            struct schema *schema, farout_error *error)
{
    char digits[NUMBER_TEXT_SIZE];
    struct text text = farout_text_trim(text_of(null));
    if (is_numeric(field->type)) {
        text = plain_number(field, text, digits);
        farout_declared_parse(text, field->type, &field->null_value);
    }
    field->null = farout_pool_copy(&schema->pool, text, error);
    return field->null ? FAROUT_OK : FAROUT_ERROR_MEMORY;
}

/* A double does not tell neighbouring 64-bit integers apart, so there the text decides. */
static bool is_null(const struct votable_field *field, double value, struct text text)
{
    return field->null &&
           (text_is(text, field->null) ||
            (value == field->null_value && (field->type != VALUE_INT64 || fabs(value) < 0x1p53)));
}

static void put_missing(const struct votable_field *field, struct batch_builder *builder)
{
    for (size_t i = 0; i < field->columns; i++)
        farout_builder_put_missing(builder, field->first + i);
}

/* ---- TABLEDATA ---- */

static farout_status put_element(const struct votable_field *field, size_t column, struct text text,
                                 int64_t line, struct batch_builder *builder, farout_error *error)
{
    char digits[NUMBER_TEXT_SIZE];
    double value = NAN;
    if (is_numeric(field->type)) {
        text = plain_number(field, text, digits);
        if (!isnan(field->null_value))
            farout_declared_parse(text, field->type, &value);
    }
    if (is_null(field, value, text))
        text.length = 0;
    return farout_builder_parse(builder, column, text, line, error);
}

/* Bits need nothing between them. */
static struct text take_element(const struct votable_field *field, struct text *text)
{
    struct text element = farout_token_take(text, SEPARATORS);
    if (field->primitive == PRIMITIVE_BIT && element.length > 1) {
        *text = (struct text){element.bytes + 1, element.length - 1 + text->length};
        element.length = 1;
    }
    return element;
}

farout_status farout_votable_put_text(const struct votable_field *field, struct text text,
                                      const char *file, int64_t line, struct batch_builder *builder,
                                      farout_error *error)
{
    text = farout_text_trim(text);
    if (text.length == 0) {
        put_missing(field, builder);
        return FAROUT_OK;
    }
    if (field->columns == 1)
        return put_element(field, field->first, text, line, builder, error);

    size_t count = 0;
    for (struct text element; (element = take_element(field, &text)).length; count++)
        if (count < field->columns)
            FAROUT_TRY(put_element(field, field->first + count, element, line, builder, error));
    if (count != field->columns)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s, line %" PRId64 ", column %s: the cell has %zu values, not %zu",
                           file, line, field->name, count, field->columns);
    return FAROUT_OK;
}

/* ---- BINARY and BINARY2 ---- */

static int base64_digit(char letter)
{
    if (letter >= 'A' && letter <= 'Z')
        return letter - 'A';
    if (letter >= 'a' && letter <= 'z')
        return letter - 'a' + 26;
    if (letter >= '0' && letter <= '9')
        return letter - '0' + 52;
    return letter == '+' ? 62 : letter == '/' ? 63 : -1;
}

farout_status farout_votable_binary_add(struct votable_binary *binary, struct text base64,
                                        farout_error *error)
{
    struct buffer *bytes = &binary->bytes;
    if (binary->taken) {
        bytes->length -= binary->taken;
        memmove(bytes->bytes, bytes->bytes + binary->taken, bytes->length);
        binary->taken = 0;
    }
    FAROUT_TRY(farout_buffer_extend(bytes, binary->budget, base64.length, error));
    for (size_t i = 0; i < base64.length; i++) {
        int digit = base64_digit(base64.bytes[i]);
        if (digit >= 0) {
            binary->bits = binary->bits << 6 | (uint32_t)digit;
            binary->bit_count += 6;
        } else if (base64.bytes[i] == '=') { /* some writers pad every row */
            binary->bit_count = 0;
        } else if (!strchr(" \t\r\n", base64.bytes[i])) {
            return FAROUT_ERROR_DATA;
        }
        if (binary->bit_count >= 8) {
            binary->bit_count -= 8;
            bytes->bytes[bytes->length++] = (char)(binary->bits >> binary->bit_count);
        }
    }
    return FAROUT_OK;
}

static uint32_t load_big_endian(const uint8_t *bytes, size_t size)
{
    uint32_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

static size_t primitive_bytes(const struct votable_field *field, size_t count)
{
    return field->primitive == PRIMITIVE_BIT ? divide_up(count, 8) : count * field->size;
}

/* Steps `*offset` over the length that a variable cell starts with, and gives the cell's bytes. */
static size_t enter_cell(const struct votable_binary *binary, const struct votable_field *field,
                         const uint8_t *row, size_t *offset)
{
    if (!field->is_variable)
        return primitive_bytes(field, field->count);
    size_t length = load_big_endian(row + *offset, sizeof(uint32_t));
    *offset += sizeof(uint32_t);
    length = min_size(length, 8 * MAX_LINE_BYTES + 1); /* too long either way */
    return binary->counts_slices ? length * primitive_bytes(field, field->count)
                                 : primitive_bytes(field, length);
}

static size_t flag_bytes(const struct votable_binary *binary, size_t fields)
{
    return binary->has_null_flags ? divide_up(fields, 8) : 0;
}

size_t farout_votable_binary_needs(const struct votable_binary *binary,
                                   const struct votable_field *fields, size_t count)
{
    size_t present = binary->bytes.length - binary->taken;
    if (present == 0)
        return 1;
    const uint8_t *row = (const uint8_t *)binary->bytes.bytes + binary->taken;
    size_t offset = flag_bytes(binary, count);
    for (size_t i = 0; i < count; i++) {
        if (fields[i].is_variable && offset + sizeof(uint32_t) > present)
            return offset + sizeof(uint32_t);
        size_t bytes = enter_cell(binary, &fields[i], row, &offset);
        offset += bytes;
    }
    return offset ? offset : SIZE_MAX; /* rows of no bytes cannot be counted */
}

static bool bit_at(const uint8_t *bits, size_t index)
{
    return bits[index / 8] >> (7 - index % 8) & 1;
}

static farout_status put_string(const struct votable_field *field, const uint8_t *cell,
                                size_t bytes, struct votable_binary *binary,
                                struct batch_builder *builder, farout_error *error)
{
    struct text text = {(const char *)cell, strnlen((const char *)cell, bytes)};
    if (field->primitive == PRIMITIVE_WIDE) {
        struct buffer *utf8 = &binary->text;
        FAROUT_TRY(farout_buffer_extend(utf8, binary->budget, 2 * bytes, error));
        text = (struct text){utf8->bytes, 0};
        for (size_t i = 0; i < bytes && (cell[i] || cell[i + 1]); i += 2)
            text.length += utf8_encode(load_big_endian(cell + i, 2), utf8->bytes + text.length);
    }
    return put_element(field, field->first, farout_text_trim(text), 0, builder, error);
}

static farout_status put_number(const struct votable_field *field, const uint8_t *cell,
                                size_t element, struct batch_builder *builder, farout_error *error)
{
    size_t column = field->first + element;
    struct numbers number = {cell, 0, field->type, !HOST_IS_BIG_ENDIAN};
    bool flag = false;
    bool is_known = true;
    if (field->primitive == PRIMITIVE_BIT) { /* writers disagree on where a lone bit goes */
        flag = field->count == 1 ? *cell != 0 : bit_at(cell, element);
    } else if (field->primitive == PRIMITIVE_BOOLEAN) {
        is_known = cell[element] && strchr("Tt1Ff0", cell[element]);
        flag = strchr("Tt1", cell[element]);
    }
    number.first = field->type == VALUE_BOOL ? (const void *)&flag : cell + element * field->size;

    double value;
    char digits[NUMBER_TEXT_SIZE];
    struct text text = {digits, 0};
    farout_numbers_widen(number, 1, &value, 1);
    if (builder->texts[column] || value == field->null_value)
        text.length = farout_numbers_format(number, 0, digits);
    if (is_known && !(value == field->null_value && is_null(field, value, text)))
        return farout_builder_put(builder, column, value, text, error);
    farout_builder_put_missing(builder, column);
    return FAROUT_OK;
}

farout_status farout_votable_binary_take(struct votable_binary *binary,
                                         const struct votable_field *fields, size_t count,
                                         struct batch_builder *builder, farout_error *error)
{
    const uint8_t *row = (const uint8_t *)binary->bytes.bytes + binary->taken;
    size_t offset = flag_bytes(binary, count);
    for (size_t i = 0; i < count; i++) {
        const struct votable_field *field = &fields[i];
        size_t bytes = enter_cell(binary, field, row, &offset);
        const uint8_t *cell = row + offset;
        offset += bytes;
        if (binary->has_null_flags && bit_at(row, i)) {
            put_missing(field, builder);
            continue;
        }
        for (size_t element = 0; element < field->columns; element++) {
            if (builder->wanted[field->first + element])
                FAROUT_TRY(field->type == VALUE_TEXT
                               ? put_string(field, cell, bytes, binary, builder, error)
                               : put_number(field, cell, element, builder, error));
        }
    }
    binary->taken += offset;
    builder->rows++;
    return FAROUT_OK;
}
