/* Collects cells into columns, and holds their text to the declared types. */
#include "formats/batch_builder.h"

#include "base/text/number.h"
#include "job/settings/format.h"

#include <math.h>

farout_status farout_builder_start(struct batch_builder *sheet, struct schema *schema,
                                   const uint8_t *wanted, const struct job *job,
                                   farout_error *error)
{
    struct arena *arena = &schema->arena;
    *sheet = (struct batch_builder){
        .columns = schema->columns,
        .wanted = wanted,
        .capacity = farout_batch_rows(job, farout_wanted_bytes(wanted, schema->count)),
        .copies = {.budget = job->budget},
        .copy_limit = farout_batch_bytes(job),
        .na = job->format->na,
    };
    FAROUT_TRY(ARENA_TAKE(arena, sheet->cells, schema->count, error));
    FAROUT_TRY(ARENA_TAKE(arena, sheet->values, schema->count, error));
    FAROUT_TRY(ARENA_TAKE(arena, sheet->texts, schema->count, error));
    sheet->column_count = schema->count;
    for (size_t i = 0; i < schema->count; i++) {
        if (wanted[i] & WANT_NUMBERS)
            FAROUT_TRY(ARENA_TAKE(arena, sheet->values[i], sheet->capacity, error));
        if (wanted[i] & WANT_TEXTS)
            FAROUT_TRY(ARENA_TAKE(arena, sheet->texts[i], sheet->capacity, error));
        sheet->cells[i].numbers =
            (struct numbers){sheet->values[i], sizeof(double), VALUE_FLOAT64, false};
        sheet->cells[i].texts = sheet->texts[i];
    }
    return FAROUT_OK;
}

void farout_builder_clear(struct batch_builder *sheet)
{
    farout_arena_clear(&sheet->copies);
    sheet->rows = 0;
    for (size_t i = 0; i < sheet->column_count; i++)
        sheet->cells[i].words = 0;
}

void farout_builder_put_missing(struct batch_builder *sheet, size_t column)
{
    if (sheet->values[column])
        sheet->values[column][sheet->rows] = NAN;
    if (sheet->texts[column])
        sheet->texts[column][sheet->rows] = text_of("");
}

static farout_status keep(struct batch_builder *sheet, struct text text, struct text *copy,
                          farout_error *error)
{
    *copy = (struct text){farout_arena_copy(&sheet->copies, text, error), text.length};
    return copy->bytes ? FAROUT_OK : FAROUT_ERROR_MEMORY;
}

farout_status farout_builder_put(struct batch_builder *sheet, size_t column, double value,
                                 struct text text, farout_error *error)
{
    if (sheet->values[column])
        sheet->values[column][sheet->rows] = value;
    if (sheet->texts[column])
        return keep(sheet, text, &sheet->texts[column][sheet->rows], error);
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

farout_status farout_builder_parse(struct batch_builder *sheet, size_t column, struct text text,
                                   int64_t line, farout_error *error)
{
    if (!sheet->wanted[column])
        return FAROUT_OK;
    enum value_type type = sheet->columns[column].type;
    struct cells *cells = &sheet->cells[column];
    double value = NAN;
    if (farout_list_has(sheet->na, text))
        text.length = 0;
    if ((is_numeric(type) || sheet->values[column]) && farout_declared_parse(text, type, &value)) {
        text.length = isnan(value) && isnan(farout_cell_infinity(text)) ? 0 : text.length;
    } else if (sheet->values[column]) {
        value = WORD_VALUE;
        if (cells->words++ == 0) {
            cells->first_word_line = line;
            FAROUT_TRY(keep(sheet, text, &cells->first_word, error));
        }
    }
    return farout_builder_put(sheet, column, value, text, error);
}
