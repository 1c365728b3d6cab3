/* Converts cells to Arrow arrays, in buffers that are reused for each batch. */
#include "result/emit/arrow_builder.h"

#include "base/numbers.h"
#include "formats/arrow/arrow_field.h"
#include "formats/arrow/arrow_unowned.h"
#include "result/arrow/column.h"

/* A wide table is read a few rows at a time, but each array costs the writer as much time as a
 * thousand values do. So a batch gathers this many rows, if they fit in a share of the budget. */
enum { BATCH_ROWS = 1024, BATCH_SHARE = 16 };

/* A text has an offset in place of a value. */
static size_t value_size(enum value_type type)
{
    return type == VALUE_TEXT ? sizeof(int32_t) : farout_value_size(type);
}

farout_status farout_arrow_builder_start(struct arrow_builder *builder, struct emitter *emitter,
                                         struct ArrowSchema *schema, farout_error *error)
{
    builder->emitter = emitter;
    size_t row_bytes = sizeof(int64_t);
    struct ArrowSchema *fields;
    struct ArrowArray *arrays;
    *schema = (struct ArrowSchema){
        .format = "+s", .n_children = (int64_t)emitter->width, .release = release_unowned_schema};
    FAROUT_TRY(POOL_TAKE(&emitter->pool, fields, emitter->width, error));
    FAROUT_TRY(POOL_TAKE(&emitter->pool, schema->children, emitter->width, error));
    FAROUT_TRY(POOL_TAKE(&emitter->pool, arrays, emitter->width, error));
    FAROUT_TRY(POOL_TAKE(&emitter->pool, builder->children, emitter->width, error));
    FAROUT_TRY(POOL_TAKE(&emitter->pool, builder->columns, emitter->width, error));
    for (size_t j = 0; j < emitter->width; j++) {
        fields[j] = (struct ArrowSchema){.format = farout_arrow_format_of(emitter->columns[j].type),
                                         .name = emitter->columns[j].name,
                                         .flags = ARROW_FLAG_NULLABLE,
                                         .release = release_unowned_schema};
        schema->children[j] = &fields[j];
        builder->children[j] = &arrays[j];
        row_bytes += value_size(emitter->columns[j].type);
    }
    size_t share = farout_budget_limit(emitter->job->budget) / BATCH_SHARE;
    builder->full_rows = clamp_size(share / row_bytes, 1, BATCH_ROWS);
    builder->full_text_bytes = min_size(share / 2, INT32_MAX / 2);
    return FAROUT_OK;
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
    for (size_t i = 0; i < batch->count; i++) {
        struct text text;
        FAROUT_TRY(farout_cell_utf8(builder->emitter, cells, i, &text, error));
        builder->text_bytes += text.length;
        bool null = (cells->missing && cells->missing[i]) || (batch->guessed && text.length == 0);
        FAROUT_TRY(farout_column_set_text(column, budget, builder->count + i, text, !null, error));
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
    FAROUT_TRY(farout_column_reserve(column, budget, size, held, rows, error));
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

    for (size_t j = 0; j < builder->emitter->width; j++)
        *builder->children[j] = farout_column_array(
            &builder->columns[j], builder->count, builder->emitter->columns[j].type == VALUE_TEXT);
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
    for (size_t j = 0; builder->columns && j < builder->emitter->width; j++)
        farout_column_end(&builder->columns[j]);
    farout_release(builder->rows.bytes);
}
