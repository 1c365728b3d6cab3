/* Builds each batch in buffers of its own. A consumer may move a child out of a schema or a batch,
 * so each child owns its memory. */
#include "result/arrow/export.h"

#include "base/text/utf8.h"
#include "result/arrow/column.h"

#include <math.h>
#include <stdlib.h>

enum { BATCH_ROWS = 1 << 16, BUDGET_SHARE = 32, LARGEST_VALUE = 32 };
#define BATCH_BYTES (16 * MIB)

/* ---- Types ---- */

static void set_format(struct exported_field *field, const char *format)
{
    *field = (struct exported_field){.format = format};
    farout_arrow_format_parse(format, &field->type);
    field->size =
        field->type.kind == KIND_DECIMAL ? field->type.size : farout_value_size(field->type.stored);
}

static const char *format_of(const farout_result *result, size_t i)
{
    if (result->fields[i].type != FIELD_TEXT)
        return result->fields[i].type == FIELD_INTEGER ? "l" : "g";
    const char *format = result->id_types[i].format;
    struct arrow_field type = {0};
    farout_arrow_format_parse(format, &type);
    if (!farout_arrow_can_parse(&type))
        return "u";
    return type.stored == VALUE_FLOAT16 ? "f" : format;
}

static bool is_typed_text(const struct result_export *export, size_t i)
{
    return export->reader.result->fields[i].type == FIELD_TEXT &&
           export->fields[i].type.kind != KIND_STRING;
}

static enum cell_kind parse(const struct result_export *export, size_t i, void *to)
{
    return farout_arrow_parse(&export->fields[i].type, datum_text(export->data[i]),
                              export->reader.result->id_types[i].notation, to);
}

/* A file's cells need not be what its header declares. A field with one such stays text. */
static farout_status check_types(struct result_export *export, struct monitor *monitor,
                                 farout_error *error)
{
    const farout_result *result = export->reader.result;
    size_t typed = 0;
    for (size_t i = 0; i < result->width; i++)
        typed += is_typed_text(export, i);
    for (int64_t entry = 0; typed > 0 && entry < result->count; entry++) {
        if (monitor && entry % MOST_ENTRIES == 0)
            FAROUT_TRY(farout_monitor_check(monitor, error));
        FAROUT_TRY(farout_entry_read(&export->reader, entry, export->data, error));
        char value[LARGEST_VALUE];
        for (size_t i = 0; i < result->width; i++)
            if (is_typed_text(export, i) && parse(export, i, value) == CELL_WORD)
                set_format(&export->fields[i], "u");
    }
    return FAROUT_OK;
}

farout_status farout_export_start(struct result_export *export, const farout_result *result,
                                  bool in_budget, struct monitor *monitor, farout_error *error)
{
    struct budget *budget = result->job.budget;
    *export = (struct result_export){.in_budget = in_budget};
    FAROUT_TRY(farout_entry_reader_start_apart(&export->reader, result, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, export->fields, result->width, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, export->data, result->width, error));
    for (size_t i = 0; i < result->width; i++)
        set_format(&export->fields[i], format_of(result, i));
    size_t bytes = min_size(farout_budget_limit(budget) / BUDGET_SHARE, BATCH_BYTES);
    export->full_rows = clamp_size(bytes / (result->width * sizeof(int64_t)), 1, BATCH_ROWS);
    export->full_text_bytes = bytes / 2;
    return check_types(export, monitor, error);
}

void farout_export_end(struct result_export *export)
{
    farout_entry_reader_end(&export->reader);
    farout_release(export->fields);
    farout_release(export->data);
    farout_release(export->utf8.bytes);
}

/* ---- The schema ---- */

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
    free(schema->private_data);
    schema->release = NULL;
}

/* The format and the name share one allocation. */
static bool make_field(struct ArrowSchema *field, const char *format, const char *name)
{
    size_t format_bytes = strlen(format) + 1, name_bytes = strlen(name) + 1;
    char *texts = malloc(format_bytes + name_bytes);
    if (!texts)
        return false;
    *field =
        (struct ArrowSchema){.format = texts,
                             .name = memcpy(mempcpy(texts, format, format_bytes), name, name_bytes),
                             .flags = ARROW_FLAG_NULLABLE,
                             .release = release_schema,
                             .private_data = texts};
    return true;
}

farout_status farout_export_schema(const struct result_export *export, struct ArrowSchema *schema,
                                   farout_error *error)
{
    const farout_result *result = export->reader.result;
    struct ArrowSchema *fields = calloc(result->width, sizeof *fields + sizeof(void *));
    if (!fields)
        return FAROUT_FAIL_MEMORY(error);
    *schema = (struct ArrowSchema){.format = "+s",
                                   .name = "",
                                   .children = (struct ArrowSchema **)(fields + result->width),
                                   .release = release_schema,
                                   .private_data = fields};
    for (size_t i = 0; i < result->width; i++) {
        if (!make_field(&fields[i], export->fields[i].format, result->fields[i].name)) {
            release_schema(schema);
            return FAROUT_FAIL_MEMORY(error);
        }
        schema->children[schema->n_children++] = &fields[i];
    }
    return FAROUT_OK;
}

/* ---- A batch's memory ---- */

struct owned_column {
    struct built_column built;
    struct budget *budget;
    bool owns_budget; /* which then has no limit */
};

static void release_column(struct ArrowArray *array)
{
    struct owned_column *column = array->private_data;
    farout_column_end(&column->built);
    if (column->owns_budget)
        farout_budget_free(column->budget);
    free(column);
    array->release = NULL;
}

static void release_batch(struct ArrowArray *batch)
{
    for (int64_t i = 0; i < batch->n_children; i++)
        if (batch->children[i]->release)
            batch->children[i]->release(batch->children[i]);
    free(batch->private_data);
    batch->release = NULL;
}

static farout_status start_column(const struct result_export *export, size_t i, size_t rows,
                                  struct ArrowArray *array, farout_error *error)
{
    struct owned_column *column = calloc(1, sizeof *column);
    if (!column)
        return FAROUT_FAIL_MEMORY(error);
    *array = (struct ArrowArray){.release = release_column, .private_data = column};
    if (export->in_budget)
        column->budget = export->reader.result->job.budget;
    else
        FAROUT_TRY(farout_budget_new(SIZE_MAX / 2, &column->budget, error));
    column->owns_budget = !export->in_budget;
    return farout_column_reserve(&column->built, column->budget, export->fields[i].size, 0, rows,
                                 error);
}

/* Release the batch, if it was made, whether or not this succeeds. */
static farout_status start_batch(const struct result_export *export, size_t rows,
                                 struct ArrowArray *batch, farout_error *error)
{
    static const void *no_nulls[] = {NULL};
    size_t width = export->reader.result->width;
    struct ArrowArray *arrays = calloc(width, sizeof *arrays + sizeof(void *));
    if (!arrays)
        return FAROUT_FAIL_MEMORY(error);
    *batch = (struct ArrowArray){.n_buffers = 1,
                                 .buffers = no_nulls,
                                 .children = (struct ArrowArray **)(arrays + width),
                                 .release = release_batch,
                                 .private_data = arrays};
    for (size_t i = 0; i < width; i++) {
        batch->children[batch->n_children++] = &arrays[i];
        FAROUT_TRY(start_column(export, i, rows, &arrays[i], error));
    }
    return FAROUT_OK;
}

/* ---- Its values ---- */

static farout_status set_text(struct result_export *export, struct owned_column *column, size_t row,
                              struct text text, farout_error *error)
{
    struct buffer *utf8 = &export->utf8;
    FAROUT_TRY(farout_buffer_reserve(utf8, export->reader.result->job.budget,
                                     UTF8_GROWTH * text.length + 1, 0, error));
    text = (struct text){utf8->bytes, farout_text_to_utf8(text, utf8->bytes)};
    return farout_column_set_text(&column->built, column->budget, row, text, text.length > 0,
                                  error);
}

/* The NaN of a number that does not apply, as a category's value, is a null. */
static void set_value(const struct result_export *export, size_t i, struct built_column *column,
                      size_t row)
{
    const struct exported_field *field = &export->fields[i];
    enum field_type type = export->reader.result->fields[i].type;
    char *value = column->values.bytes + row * field->size;
    bool present = type != FIELD_REAL || !isnan(export->data[i].real);
    if (type == FIELD_TEXT)
        present = parse(export, i, value) == CELL_NUMBER;
    else
        memcpy(value, &export->data[i], sizeof(int64_t));
    if (field->type.kind == KIND_BITS) /* packed in place, behind the bytes */
        set_bit(column->values.bytes, row, present && *value);
    set_bit(column->present.bytes, row, present);
}

static farout_status fill_batch(struct result_export *export, size_t most, struct ArrowArray *batch,
                                farout_error *error)
{
    size_t width = (size_t)batch->n_children, rows = 0;
    for (size_t text_bytes = 0; rows < most && text_bytes < export->full_text_bytes; rows++) {
        FAROUT_TRY(farout_entry_read(&export->reader, export->done++, export->data, error));
        for (size_t i = 0; i < width; i++) {
            struct owned_column *column = batch->children[i]->private_data;
            if (export->fields[i].type.kind != KIND_STRING) {
                set_value(export, i, &column->built, rows);
                continue;
            }
            FAROUT_TRY(set_text(export, column, rows, datum_text(export->data[i]), error));
            text_bytes += export->data[i].length;
        }
    }
    batch->length = (int64_t)rows;
    for (size_t i = 0; i < width; i++) {
        struct ArrowArray *array = batch->children[i];
        struct owned_column *column = array->private_data;
        *array =
            farout_column_array(&column->built, rows, export->fields[i].type.kind == KIND_STRING);
        array->release = release_column;
        array->private_data = column;
    }
    return FAROUT_OK;
}

farout_status farout_export_next(struct result_export *export, struct ArrowArray *batch,
                                 farout_error *error)
{
    size_t rows =
        min_size((size_t)(export->reader.result->count - export->done), export->full_rows);
    batch->release = NULL;
    if (rows == 0)
        return FAROUT_OK;
    farout_status status = start_batch(export, rows, batch, error);
    if (status == FAROUT_OK)
        status = fill_batch(export, rows, batch, error);
    if (status != FAROUT_OK && batch->release)
        batch->release(batch);
    return status;
}
