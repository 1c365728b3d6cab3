/* Reads the type strings of the Arrow C interface, and expands nested types to columns. */
#include "formats/arrow/arrow_field.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 32, MAX_SCALE = 128 };

/* A format that ends in a colon is followed by parameters. */
static const struct {
    const char *format;
    enum arrow_kind kind;
    enum value_type stored;
    int scale;
} formats[] = {
    {"n", KIND_NULL, VALUE_FLOAT32, 0},       {"b", KIND_BITS, VALUE_BOOL, 0},
    {"c", KIND_NUMBER, VALUE_INT8, 0},        {"C", KIND_NUMBER, VALUE_UINT8, 0},
    {"s", KIND_NUMBER, VALUE_INT16, 0},       {"S", KIND_NUMBER, VALUE_UINT16, 0},
    {"i", KIND_NUMBER, VALUE_INT32, 0},       {"I", KIND_NUMBER, VALUE_UINT32, 0},
    {"l", KIND_NUMBER, VALUE_INT64, 0},       {"L", KIND_NUMBER, VALUE_UINT64, 0},
    {"e", KIND_NUMBER, VALUE_FLOAT16, 0},     {"f", KIND_NUMBER, VALUE_FLOAT32, 0},
    {"g", KIND_NUMBER, VALUE_FLOAT64, 0},     {"d:", KIND_DECIMAL, VALUE_FLOAT64, 0},
    {"u", KIND_STRING, VALUE_INT32, 0},       {"U", KIND_STRING, VALUE_INT64, 0},
    {"z", KIND_STRING, VALUE_INT32, 0},       {"Z", KIND_STRING, VALUE_INT64, 0},
    {"vu", KIND_STRING_VIEW, VALUE_TEXT, 0},  {"vz", KIND_STRING_VIEW, VALUE_TEXT, 0},
    {"w:", KIND_BYTES, VALUE_TEXT, 0},        {"+s", KIND_STRUCT, VALUE_OTHER, 0},
    {"tdD", KIND_DATE, VALUE_INT32, 0},       {"tdm", KIND_DATE, VALUE_INT64, 3},
    {"tts", KIND_TIME, VALUE_INT32, 0},       {"ttm", KIND_TIME, VALUE_INT32, 3},
    {"ttu", KIND_TIME, VALUE_INT64, 6},       {"ttn", KIND_TIME, VALUE_INT64, 9},
    {"tss:", KIND_TIMESTAMP, VALUE_INT64, 0}, {"tsm:", KIND_TIMESTAMP, VALUE_INT64, 3},
    {"tsu:", KIND_TIMESTAMP, VALUE_INT64, 6}, {"tsn:", KIND_TIMESTAMP, VALUE_INT64, 9},
    {"tDs", KIND_NUMBER, VALUE_INT64, 0},     {"tDm", KIND_NUMBER, VALUE_INT64, 3},
    {"tDu", KIND_NUMBER, VALUE_INT64, 6},     {"tDn", KIND_NUMBER, VALUE_INT64, 9},
    {"+l", KIND_LIST, VALUE_INT32, 0},        {"+L", KIND_LIST, VALUE_INT64, 0},
    {"+vl", KIND_LIST_VIEW, VALUE_INT32, 0},  {"+vL", KIND_LIST_VIEW, VALUE_INT64, 0},
    {"+w:", KIND_FIXED_LIST, VALUE_OTHER, 0},
};

/* "precision,scale" or "precision,scale,bits" */
static bool parse_decimal(const char *parameters, struct arrow_field *field)
{
    const char *comma = strchr(parameters, ',');
    if (!comma)
        return false;
    char *end;
    long scale = strtol(comma + 1, &end, 10);
    long bits = *end == ',' ? strtol(end + 1, NULL, 10) : 128;
    field->scale = (int)scale;
    field->size = (size_t)bits / 8;
    return scale >= -MAX_SCALE && scale <= MAX_SCALE &&
           (bits == 32 || bits == 64 || bits == 128 || bits == 256);
}

const char *farout_arrow_format_of(enum value_type type)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].stored == type &&
            (formats[i].kind == KIND_BITS || formats[i].kind == KIND_NUMBER))
            return formats[i].format;
    return "u";
}

void farout_arrow_format_parse(const char *format, struct arrow_field *field)
{
    const char *colon = strchr(format, ':');
    size_t length = colon ? (size_t)(colon + 1 - format) : strlen(format);
    const char *parameters = format + length;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (strlen(formats[i].format) != length || memcmp(formats[i].format, format, length) != 0)
            continue;
        field->kind = formats[i].kind;
        field->stored = formats[i].stored;
        field->scale = formats[i].scale;
    }
    if (field->kind == KIND_BYTES || field->kind == KIND_FIXED_LIST)
        field->size = strtoul(parameters, NULL, 10);
    else if (strncmp(format, "tD", 2) == 0 && field->kind == KIND_NUMBER)
        field->unit.nanoseconds = (double[]){1e9, 1e6, 1e3, 1}[field->scale / 3];
    else if (field->kind == KIND_TIMESTAMP)
        field->is_utc = *parameters != '\0';
    else if (field->kind == KIND_DECIMAL && !parse_decimal(parameters, field))
        field->kind = KIND_OTHER;
}

/* Gives the empty text for a key that is absent. */
static struct text metadata_value(const struct ArrowSchema *type, const char *wanted)
{
    if (!type->metadata)
        return text_of("");
    int32_t pairs;
    memcpy(&pairs, type->metadata, sizeof pairs);
    const char *cursor = type->metadata + sizeof pairs;
    for (int32_t i = 0; i < pairs; i++) {
        struct text key = next_metadata_text(&cursor);
        struct text value = next_metadata_text(&cursor);
        if (text_is(key, wanted))
            return value;
    }
    return text_of("");
}

static void parse_extension(const struct ArrowSchema *type, struct arrow_field *field)
{
    struct text name = metadata_value(type, "ARROW:extension:name");
    field->is_uuid = field->size == 16 && text_is(name, "arrow.uuid");
    field->is_period = strcmp(type->format, "l") == 0 && text_is(name, "pandas.period");
    if (!field->is_period)
        return;
    field->period = farout_period_parse(metadata_value(type, "ARROW:extension:metadata"));
    field->kind = field->period.unit == PERIOD_TICKS ? KIND_TIMESTAMP : KIND_DATE;
    field->scale = field->period.scale;
}

/* Whether the field's format says more than the type of its column does. */
static bool says_more(const struct arrow_field *field)
{
    return field->kind == KIND_DECIMAL || field->unit.nanoseconds > 0 ||
           (field->kind >= KIND_DATE && field->kind <= KIND_TIMESTAMP && !field->is_period);
}

static farout_status parse(const struct ArrowSchema *type, int depth, struct pool *pool,
                           struct arrow_field *field, farout_error *error)
{
    field->name = farout_pool_print(pool, error, "%s", type->name ? type->name : "");
    if (!field->name)
        return FAROUT_ERROR_MEMORY;
    if (depth > MAX_DEPTH)
        return FAROUT_OK;
    farout_arrow_format_parse(type->format, field);
    parse_extension(type, field);
    if (says_more(field) && !(field->format = farout_pool_print(pool, error, "%s", type->format)))
        return FAROUT_ERROR_MEMORY;

    if (type->dictionary)
        field->kind = KIND_DICTIONARY;
    if (field->kind < KIND_STRUCT)
        return FAROUT_OK;
    struct ArrowSchema *const *children = type->dictionary ? &type->dictionary : type->children;
    field->child_count = type->dictionary ? 1 : (size_t)type->n_children;
    FAROUT_TRY(POOL_TAKE(pool, field->children, field->child_count, error));
    for (size_t i = 0; i < field->child_count; i++)
        FAROUT_TRY(parse(children[i], depth + 1, pool, &field->children[i], error));
    return FAROUT_OK;
}

farout_status farout_arrow_field_parse(const struct ArrowSchema *type, struct schema *schema,
                                       struct arrow_field *field, farout_error *error)
{
    FAROUT_TRY(parse(type, 0, &schema->pool, field, error));
    struct text indexes = farout_pandas_index_list(metadata_value(type, "pandas"));
    for (size_t i = 0; i < field->child_count; i++)
        field->children[i].is_index = farout_pandas_is_index(indexes, field->children[i].name);
    return FAROUT_OK;
}

/* ---- Lists of no stated length, which is how pandas and Spark write embeddings ---- */

bool farout_arrow_field_needs_sample(const struct arrow_field *field)
{
    for (size_t i = 0; i < field->child_count; i++)
        if (farout_arrow_field_needs_sample(&field->children[i]))
            return true;
    return field->kind == KIND_LIST || field->kind == KIND_LIST_VIEW;
}

/* Null and empty lists count as missing values. */
static void measure_list(struct arrow_field *field, const struct ArrowArray *array, int64_t slot)
{
    int64_t start;
    int64_t length = farout_arrow_list(field, array, slot, &start);
    if (length == 0 || field->is_ragged)
        return;
    field->is_ragged = field->size && field->size != (size_t)length;
    field->size = field->is_ragged ? 0 : (size_t)length;
    farout_arrow_field_measure(field->children, array->children[0], start, length);
}

void farout_arrow_field_measure(struct arrow_field *field, const struct ArrowArray *array,
                                int64_t first, int64_t count)
{
    if (!farout_arrow_field_needs_sample(field))
        return;
    if (field->kind == KIND_DICTIONARY) {
        farout_arrow_field_measure(field->children, array->dictionary, 0,
                                   array->dictionary->length);
        return;
    }
    for (int64_t slot = array->offset + first; count-- > 0; slot++) {
        if (arrow_is_null(array, slot))
            continue;
        if (field->kind != KIND_STRUCT)
            measure_list(field, array, slot);
        for (size_t i = 0; field->kind == KIND_STRUCT && i < field->child_count; i++)
            farout_arrow_field_measure(&field->children[i], array->children[i], slot, 1);
    }
}

/* ---- Columns ---- */

static enum value_type column_type(const struct arrow_field *field)
{
    if (field->kind == KIND_OTHER)
        return VALUE_OTHER;
    if (field->kind > KIND_DECIMAL)
        return VALUE_TEXT;
    return field->stored;
}

static farout_status expand_children(struct arrow_field *field, const char *name,
                                     struct schema *schema, farout_error *error)
{
    bool is_struct = field->kind == KIND_STRUCT;
    for (size_t i = 0; i < (is_struct ? field->child_count : field->size); i++) {
        struct arrow_field *child = &field->children[is_struct ? i : 0];
        char part[1024];
        if (is_struct)
            snprintf(part, sizeof part, "%s.%s", name, child->name);
        else
            snprintf(part, sizeof part, "%s[%zu]", name, i);
        FAROUT_TRY(farout_arrow_field_expand(child, part, schema, error));
    }
    return FAROUT_OK;
}

farout_status farout_arrow_field_expand(struct arrow_field *field, const char *name,
                                        struct schema *schema, farout_error *error)
{
    bool is_empty = field->kind == KIND_STRUCT ? field->child_count == 0 : field->size == 0;
    bool is_untyped =
        field->kind == KIND_NULL || (field->kind >= KIND_LIST && is_empty && !field->is_ragged);
    if (field->kind >= KIND_STRUCT && field->kind != KIND_DICTIONARY && is_empty) {
        field->kind = KIND_OTHER;
        field->child_count = 0;
    }

    size_t before = schema->count;
    if (field->kind == KIND_DICTIONARY)
        FAROUT_TRY(farout_arrow_field_expand(field->children, name, schema, error));
    else if (field->kind >= KIND_STRUCT)
        FAROUT_TRY(expand_children(field, name, schema, error));
    else
        FAROUT_TRY(farout_schema_add(schema, name, column_type(field), error));
    field->columns = schema->count - before;
    if (is_untyped)
        schema->columns[before].is_untyped = true;
    if (field->kind == KIND_NUMBER)
        schema->columns[before].unit = field->unit;
    if (field->format)
        schema->columns[before].format = field->format;
    for (size_t i = before; field->is_index && i < schema->count; i++)
        schema->columns[i].is_index = true;
    return FAROUT_OK;
}
