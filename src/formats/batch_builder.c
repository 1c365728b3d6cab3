/* Collects cells into columns, and checks their text against the declared types. */
#include "formats/batch_builder.h"

#include "base/text/number.h"
#include "job/settings/format.h"

#include <math.h>

farout_status farout_builder_start(struct batch_builder *builder, struct schema *schema,
                                   const uint8_t *wanted, const struct job *job,
                                   farout_error *error)
{
    struct pool *pool = &schema->pool;
    *builder = (struct batch_builder){
        .columns = schema->columns,
        .wanted = wanted,
        .capacity = farout_batch_rows(job, farout_wanted_bytes(wanted, schema->count)),
        .copies = {.budget = job->budget},
        .copy_limit = farout_batch_bytes(job),
        .na = job->format->na,
    };
    FAROUT_TRY(POOL_TAKE(pool, builder->cells, schema->count, error));
    FAROUT_TRY(POOL_TAKE(pool, builder->values, schema->count, error));
    FAROUT_TRY(POOL_TAKE(pool, builder->texts, schema->count, error));
    builder->column_count = schema->count;
    for (size_t i = 0; i < schema->count; i++) {
        if (wanted[i] & WANT_NUMBERS)
            FAROUT_TRY(POOL_TAKE(pool, builder->values[i], builder->capacity, error));
        if (wanted[i] & WANT_TEXTS)
            FAROUT_TRY(POOL_TAKE(pool, builder->texts[i], builder->capacity, error));
        builder->cells[i].numbers =
            (struct numbers){builder->values[i], sizeof(double), VALUE_FLOAT64, false};
        builder->cells[i].texts = builder->texts[i];
    }
    return FAROUT_OK;
}

void farout_builder_clear(struct batch_builder *builder)
{
    farout_pool_clear(&builder->copies);
    builder->rows = 0;
    for (size_t i = 0; i < builder->column_count; i++)
        builder->cells[i].words = 0;
}

void farout_builder_put_missing(struct batch_builder *builder, size_t column)
{
    if (builder->values[column])
        builder->values[column][builder->rows] = NAN;
    if (builder->texts[column])
        builder->texts[column][builder->rows] = text_of("");
}

static farout_status keep(struct batch_builder *builder, struct text text, struct text *copy,
                          farout_error *error)
{
    *copy = (struct text){farout_pool_copy(&builder->copies, text, error), text.length};
    return copy->bytes ? FAROUT_OK : FAROUT_ERROR_MEMORY;
}

farout_status farout_builder_put(struct batch_builder *builder, size_t column, double value,
                                 struct text text, farout_error *error)
{
    if (builder->values[column])
        builder->values[column][builder->rows] = value;
    if (builder->texts[column])
        return keep(builder, text, &builder->texts[column][builder->rows], error);
    return FAROUT_OK;
}

bool farout_declared_parse(struct text text, enum value_type type, double *value)
{
    /* The highest 64-bit integers round up to these bounds. */
    static const struct {
        double low, high;
    } ranges[] = {
        [VALUE_BOOL] = {0, 1},
        [VALUE_INT8] = {INT8_MIN, INT8_MAX},
        [VALUE_UINT8] = {0, UINT8_MAX},
        [VALUE_INT16] = {INT16_MIN, INT16_MAX},
        [VALUE_UINT16] = {0, UINT16_MAX},
        [VALUE_INT32] = {INT32_MIN, INT32_MAX},
        [VALUE_UINT32] = {0, UINT32_MAX},
        [VALUE_INT64] = {-0x1p63, 0x1p63},
        [VALUE_UINT64] = {0, 0x1p64},
    };
    enum cell_kind kind = farout_cell_parse(text, NOTATION_PLAIN, value);
    if (kind != CELL_NUMBER)
        return kind == CELL_MISSING;
    if (type == VALUE_FLOAT32)
        *value = (float)*value;
    if (type >= VALUE_FLOAT16 ||
        (*value == trunc(*value) && *value >= ranges[type].low && *value <= ranges[type].high))
        return true;
    *value = NAN;
    return false;
}

farout_status farout_builder_parse(struct batch_builder *builder, size_t column, struct text text,
                                   int64_t line, farout_error *error)
{
    if (!builder->wanted[column])
        return FAROUT_OK;
    enum value_type type = builder->columns[column].type;
    struct cells *cells = &builder->cells[column];
    double value = NAN;
    if (farout_list_has(builder->na, text))
        text.length = 0;
    if ((is_numeric(type) || builder->values[column]) &&
        farout_declared_parse(text, type, &value)) {
        text.length = isnan(value) && isnan(farout_cell_infinity(text)) ? 0 : text.length;
    } else if (builder->values[column]) {
        value = WORD_VALUE;
        if (cells->words++ == 0) {
            cells->first_word_line = line;
            FAROUT_TRY(keep(builder, text, &cells->first_word, error));
        }
    }
    return farout_builder_put(builder, column, value, text, error);
}
