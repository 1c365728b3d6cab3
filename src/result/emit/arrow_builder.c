/* Converts cells to Arrow arrays, in buffers that are reused for each batch. */
#include "result/emit/arrow_builder.h"

#include "base/numbers.h"
#include "formats/arrow/arrow_unowned.h"

/* A wide table is read a few rows at a time, but each array costs the writer as much time as a
 * thousand values do. So a batch gathers this many rows, if they fit in a share of the budget. */
enum { BATCH_ROWS = 1024, BATCH_SHARE = 16 };

/* One column of a batch that is being made. */
struct built_column {
    struct ArrowArray array;
    const void *buffers[3];
    struct buffer present, values, text;
};

/* A text has an offset in place of a value. */
static size_t value_size(enum value_type type)
{
    return type == VALUE_TEXT ? sizeof(int32_t) : farout_value_size(type);
}

farout_status farout_arrow_builder_start(struct arrow_builder *builder, struct emitter *emitter,
                                         struct ArrowSchema *schema, farout_error *error)
{
    static const char *const formats[] = {
        [VALUE_BOOL] = "b",   [VALUE_INT8] = "c",    [VALUE_UINT8] = "C",   [VALUE_INT16] = "s",
        [VALUE_UINT16] = "S", [VALUE_INT32] = "i",   [VALUE_UINT32] = "I",  [VALUE_INT64] = "l",
        [VALUE_UINT64] = "L", [VALUE_FLOAT16] = "e", [VALUE_FLOAT32] = "f", [VALUE_FLOAT64] = "g",
        [VALUE_TEXT] = "u"};
    builder->emitter = emitter;
    size_t row_bytes = sizeof(int64_t);
    struct ArrowSchema *fields;
    *schema = (struct ArrowSchema){
        .format = "+s", .n_children = (int64_t)emitter->width, .release = release_unowned_schema};
    FAROUT_TRY(POOL_TAKE(&emitter->pool, fields, emitter->width, error));
    FAROUT_TRY(POOL_TAKE(&emitter->pool, schema->children, emitter->width, error));
    FAROUT_TRY(POOL_TAKE(&emitter->pool, builder->children, emitter->width, error));
    FAROUT_TRY(POOL_TAKE(&emitter->pool, builder->columns, emitter->width, error));
    for (size_t j = 0; j < emitter->width; j++) {
        fields[j] = (struct ArrowSchema){.format = formats[emitter->columns[j].type],
                                         .name = emitter->columns[j].name,
                                         .flags = ARROW_FLAG_NULLABLE,
                                         .release = release_unowned_schema};
        schema->children[j] = &fields[j];
        builder->children[j] = &builder->columns[j].array;
        row_bytes += value_size(emitter->columns[j].type);
    }
    size_t share = farout_budget_limit(emitter->job->budget) / BATCH_SHARE;
    builder->full_rows = clamp_size(share / row_bytes, 1, BATCH_ROWS);
    builder->full_text_bytes = min_size(share / 2, INT32_MAX / 2);
    return FAROUT_OK;
}

static void set_bit(char *bits, size_t index, bool value)
{
    bits[index / 8] = (char)((index % 8 ? bits[index / 8] : 0) | value << index % 8);
}

static void build_numbers(struct built_column *column, size_t first, const struct cells *cells,
                          size_t count, enum value_type type)
{
    size_t size = farout_value_size(type);
    for (size_t i = 0; i < count; i++) {
        char *value = column->values.bytes + (first + i) * size;
        set_bit(column->present.bytes, first + i, farout_cell_convert(cells, i, type, value));
        if (type == VALUE_BOOL) /* packed in place, behind the bytes */
            set_bit(column->values.bytes, first + i, *value);
    }
}

/* A file that declares no types has no other way to write a null than as an empty text. */
static farout_status build_texts(struct arrow_builder *builder, struct built_column *column,
                                 const struct input_batch *batch, const struct cells *cells,
                                 farout_error *error)
{
    struct budget *budget = builder->emitter->job->budget;
    int32_t *offsets = (int32_t *)column->values.bytes + builder->count;
    if (builder->count == 0)
        column->text.length = offsets[0] = 0;
    for (size_t i = 0; i < batch->count; i++) {
        struct text text;
        FAROUT_TRY(farout_cell_utf8(builder->emitter, cells, i, &text, error));
        FAROUT_TRY(farout_buffer_append(&column->text, budget, text.bytes, text.length, error));
        if (column->text.length > INT32_MAX)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s: a batch has over 2 GiB of text",
                               batch->part->name);
        offsets[i + 1] = (int32_t)column->text.length;
        builder->text_bytes += text.length;
        bool null = (cells->missing && cells->missing[i]) || (batch->guessed && text.length == 0);
        set_bit(column->present.bytes, builder->count + i, !null);
    }
    return FAROUT_OK;
}

static farout_status build_column(struct arrow_builder *builder, const struct input_batch *batch,
                                  size_t j, farout_error *error)
{
    const struct emitted_column *emitted = &builder->emitter->columns[j];
    const struct cells *cells = &batch->cells[emitted->index];
    struct built_column *column = &builder->columns[j];
    struct budget *budget = builder->emitter->job->budget;
    size_t size = value_size(emitted->type), held = builder->count;
    size_t rows = max_size(held + batch->count, builder->full_rows);
    FAROUT_TRY(
        farout_buffer_reserve(&column->present, budget, rows / 8 + 1, divide_up(held, 8), error));
    FAROUT_TRY(farout_buffer_reserve(&column->values, budget, (rows + 1) * size,
                                     held ? (held + 1) * size : 0, error));
    if (emitted->type == VALUE_TEXT)
        return build_texts(builder, column, batch, cells, error);
    build_numbers(column, held, cells, batch->count, emitted->type);
    return FAROUT_OK;
}

farout_status farout_arrow_builder_add(struct arrow_builder *builder,
                                       const struct input_batch *batch, farout_error *error)
{
    for (size_t j = 0; j < builder->emitter->width; j++)
        FAROUT_TRY(build_column(builder, batch, j, error));
    builder->count += batch->count;
    return farout_buffer_append(&builder->rows, builder->emitter->job->budget, batch->rows,
                                batch->count * sizeof *batch->rows, error);
}

bool farout_arrow_builder_is_full(const struct arrow_builder *builder)
{
    return builder->count >= builder->full_rows || builder->text_bytes >= builder->full_text_bytes;
}

const int64_t *farout_arrow_builder_take(struct arrow_builder *builder, struct ArrowArray *array)
{
    static const void *no_nulls[] = {NULL};

    for (size_t j = 0; j < builder->emitter->width; j++) {
        struct built_column *column = &builder->columns[j];
        bool text = builder->emitter->columns[j].type == VALUE_TEXT;
        column->buffers[0] = column->present.bytes;
        column->buffers[1] = column->values.bytes;
        column->buffers[2] = column->text.bytes;
        column->array = (struct ArrowArray){.length = (int64_t)builder->count,
                                            .null_count = -1,
                                            .n_buffers = text ? 3 : 2,
                                            .buffers = column->buffers,
                                            .release = release_unowned_array};
    }
    *array = (struct ArrowArray){.length = (int64_t)builder->count,
                                 .n_buffers = 1,
                                 .n_children = (int64_t)builder->emitter->width,
                                 .buffers = no_nulls,
                                 .children = builder->children,
                                 .release = release_unowned_array};
    builder->count = builder->text_bytes = builder->rows.length = 0;
    return (const int64_t *)builder->rows.bytes;
}

void farout_arrow_builder_end(struct arrow_builder *builder)
{
    for (size_t j = 0; builder->columns && j < builder->emitter->width; j++) {
        farout_release(builder->columns[j].present.bytes);
        farout_release(builder->columns[j].values.bytes);
        farout_release(builder->columns[j].text.bytes);
    }
    farout_release(builder->rows.bytes);
}
