/* --emit as NPY: a matrix if the columns have no names and one type, and else a record array. */
#include "base/numbers.h"
#include "base/text/escape.h"
#include "result/emit/emitter.h"
#include "result/writers/npy.h"

#include <math.h>

struct npy_writer {
    struct emission *emission;
    bool matrix;
    struct buffer room;
    struct sink sink;
};

/* NumPy's integers have no gaps, so such a column becomes float64, or text if that would round. */
static void settle_types(struct npy_writer *writer)
{
    const struct emission *emission = writer->emission;
    writer->matrix = !emission->named && !emission->added[0];
    for (size_t j = 0; j < emission->width; j++) {
        struct emitted_column *column = &emission->columns[j];
        if (column->type < VALUE_FLOAT16 && column->has_gaps)
            column->type = column->has_huge ? VALUE_TEXT : VALUE_FLOAT64;
        column->longest = max_size(column->longest, 1);
        writer->matrix &= is_numeric(column->type) && column->type == emission->columns->type;
    }
}

/* Nor has its bool, and an unscored row has no verdict. */
static enum value_type verdict_type(const struct emission *emission)
{
    return emission->scored.unscored > 0 ? VALUE_FLOAT64 : VALUE_BOOL;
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

static void put_fields(struct sink *sink, const struct emission *emission)
{
    sink_char(sink, '[');
    for (size_t j = 0; j < emission->width; j++)
        put_field(sink, &emission->columns[j]);
    if (emission->added[0]) {
        put_field(sink,
                  &(struct emitted_column){.name = emission->added[0], .type = VALUE_FLOAT64});
        put_field(sink, &(struct emitted_column){.name = emission->added[1],
                                                 .type = verdict_type(emission)});
    }
    sink_char(sink, ']');
}

static void describe(struct sink *sink, const void *context)
{
    const struct npy_writer *writer = context;
    const struct emission *emission = writer->emission;
    sink_text(sink, "{'descr': ");
    if (writer->matrix)
        put_type(sink, emission->columns);
    else
        put_fields(sink, emission);
    sink_text(sink, ", 'fortran_order': False, 'shape': (");
    farout_put_integer(sink, emission->rows);
    sink_char(sink, ',');
    if (writer->matrix)
        farout_put_integer(sink, (int64_t)emission->width);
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
    struct budget *budget = writer->emission->job->budget;
    FAROUT_TRY(farout_cell_utf8(cells, row, budget, &writer->room, &text, error));
    const char *at = text.bytes, *end = at + text.length;
    for (size_t left = column->longest; left > 0; left--) {
        uint32_t code = at < end ? farout_next_character(&at, end) : 0;
        memcpy(sink_room(sink, sizeof code), &code, sizeof code);
        sink->used += sizeof code;
    }
    return FAROUT_OK;
}

static void put_added(struct npy_writer *writer, double score, bool scored)
{
    farout_sink_bytes(&writer->sink, &score, sizeof score);
    double verdict = !scored ? NAN : isnan(score) ? 0.0 : 1.0;
    if (verdict_type(writer->emission) == VALUE_BOOL)
        sink_char(&writer->sink, (char)verdict);
    else
        farout_sink_bytes(&writer->sink, &verdict, sizeof verdict);
}

static farout_status put_batch(void *context, const struct replayed *batch, farout_error *error)
{
    struct npy_writer *writer = context;
    struct emission *emission = writer->emission;
    struct picks picks;
    FAROUT_TRY(farout_emission_pick(emission, batch->rows, batch->count, &picks, error));
    for (size_t i = 0; i < batch->count; i++) {
        for (size_t j = 0; picks.keep[i] && j < emission->width; j++) {
            const struct emitted_column *column = &emission->columns[j];
            FAROUT_TRY(put_cell(writer, column, &batch->cells[column->index], i, error));
        }
        if (picks.keep[i] && emission->added[0])
            put_added(writer, picks.scores[i], picks.scored[i]);
    }
    return farout_sink_check(&writer->sink, emission->target->name, error);
}

farout_status farout_emit_npy(struct emission *emission, farout_error *error)
{
    struct npy_writer writer = {.emission = emission, .sink.stream = emission->target->stream};
    FAROUT_TRY(farout_emission_survey(emission, error));
    settle_types(&writer);
    farout_put_npy_header(&writer.sink, describe, &writer);
    farout_status status = farout_emission_replay(
        emission, "writing rows", WANT_NUMBERS | WANT_TEXTS, put_batch, &writer, error);
    farout_release(writer.room.bytes);
    FAROUT_TRY(status);
    farout_sink_drain(&writer.sink);
    return farout_sink_check(&writer.sink, emission->target->name, error);
}
