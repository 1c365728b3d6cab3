/* --emit as NPY: a matrix if the columns have no names and one type, and else a record array. */
#include "base/numbers.h"
#include "base/text/escape.h"
#include "result/emit/emitter.h"
#include "result/writers/npy.h"

#include <math.h>

struct npy_writer {
    struct emitter *emitter;
    bool matrix;
    enum value_type added[MOST_ADDED]; /* in the file */
    struct sink sink;
};

/* NumPy's integers have no gaps, so such a column becomes float64, or text if that would round. */
static void adapt_types(struct npy_writer *writer)
{
    const struct emitter *emitter = writer->emitter;
    writer->matrix = !emitter->named && emitter->added_width == 0;
    for (size_t j = 0; j < emitter->width; j++) {
        struct emitted_column *column = &emitter->columns[j];
        if (column->type < VALUE_FLOAT16 && column->has_gaps)
            column->type = column->has_huge ? VALUE_TEXT : VALUE_FLOAT64;
        column->longest = max_size(column->longest, 1);
        writer->matrix &= is_numeric(column->type) && column->type == emitter->columns->type;
    }
    for (size_t c = 0; c < emitter->added_width; c++)
        writer->added[c] = emitter->added[c].has_gaps ? VALUE_FLOAT64 : emitter->added[c].type;
}

static void put_type(struct sink *sink, const struct emitted_column *column)
{
    sink_text(sink, HOST_IS_BIG_ENDIAN ? "'>" : "'<");
    sink_text(sink, column->type == VALUE_TEXT ? "U" : farout_value_type_code(column->type));
    if (column->type == VALUE_TEXT)
        farout_put_integer(sink, (int64_t)column->longest);
    sink_char(sink, '\'');
}

static void put_field(struct sink *sink, const struct emitted_column *column)
{
    sink_text(sink, "('");
    farout_put_npy_name(sink, column->name);
    sink_text(sink, "', ");
    put_type(sink, column);
    sink_text(sink, "), ");
}

static void put_fields(struct sink *sink, const struct npy_writer *writer)
{
    const struct emitter *emitter = writer->emitter;
    sink_char(sink, '[');
    for (size_t j = 0; j < emitter->width; j++)
        put_field(sink, &emitter->columns[j]);
    for (size_t c = 0; c < emitter->added_width; c++)
        put_field(sink, &(struct emitted_column){.name = emitter->added[c].name,
                                                 .type = writer->added[c]});
    sink_char(sink, ']');
}

static void describe(struct sink *sink, const void *context)
{
    const struct npy_writer *writer = context;
    const struct emitter *emitter = writer->emitter;
    sink_text(sink, "{'descr': ");
    if (writer->matrix)
        put_type(sink, emitter->columns);
    else
        put_fields(sink, writer);
    sink_text(sink, ", 'fortran_order': False, 'shape': (");
    farout_put_integer(sink, emitter->rows);
    sink_char(sink, ',');
    if (writer->matrix)
        farout_put_integer(sink, (int64_t)emitter->width);
    sink_text(sink, "), }");
}

static farout_status put_cell(struct npy_writer *writer, const struct emitted_column *column,
                              const struct cells *cells, size_t row, farout_error *error)
{
    struct sink *sink = &writer->sink;
    if (column->type != VALUE_TEXT) {
        farout_cell_convert(cells, row, column->type, sink_room(sink, sizeof(double)));
        sink->used += farout_value_size(column->type);
        return FAROUT_OK;
    }
    struct text text;
    FAROUT_TRY(farout_cell_utf8(writer->emitter, cells, row, &text, error));
    const char *at = text.bytes, *end = at + text.length;
    for (size_t left = column->longest; left > 0; left--) {
        uint32_t code = at < end ? farout_next_character(&at, end) : 0;
        memcpy(sink_room(sink, sizeof code), &code, sizeof code);
        sink->used += sizeof code;
    }
    return FAROUT_OK;
}

static void put_added(struct npy_writer *writer, size_t c, bool known, union added_value value)
{
    if (!known)
        value.real = NAN;
    else if (writer->added[c] != writer->emitter->added[c].type)
        value.real = (double)value.integer;
    if (writer->added[c] == VALUE_BOOL)
        sink_char(&writer->sink, (char)value.integer);
    else
        farout_sink_bytes(&writer->sink, &value, sizeof value);
}

static farout_status put_batch(void *context, const struct input_batch *batch, farout_error *error)
{
    struct npy_writer *writer = context;
    struct emitter *emitter = writer->emitter;
    struct row_choice choice;
    FAROUT_TRY(farout_emitter_choose_rows(emitter, batch->rows, batch->count, &choice, error));
    for (size_t i = 0; i < batch->count; i++) {
        for (size_t j = 0; choice.keep[i] && j < emitter->width; j++) {
            const struct emitted_column *column = &emitter->columns[j];
            FAROUT_TRY(put_cell(writer, column, &batch->cells[column->index], i, error));
        }
        for (size_t c = 0; choice.keep[i] && c < emitter->added_width; c++)
            put_added(writer, c, choice.known[c][i], choice.values[c][i]);
    }
    return farout_sink_check(&writer->sink, emitter->target->name, error);
}

farout_status farout_emit_npy(struct emitter *emitter, farout_error *error)
{
    struct npy_writer writer = {.emitter = emitter, .sink.stream = emitter->target->stream};
    FAROUT_TRY(farout_emitter_infer_types(emitter, error));
    adapt_types(&writer);
    farout_put_npy_header(&writer.sink, describe, &writer);
    FAROUT_TRY(farout_emitter_read(emitter, "writing rows", WANT_NUMBERS | WANT_TEXTS, put_batch,
                                   &writer, error));
    farout_sink_drain(&writer.sink);
    return farout_sink_check(&writer.sink, emitter->target->name, error);
}
