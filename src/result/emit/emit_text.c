/* --emit as CSV or TSV. A cell that was text keeps its spelling, but for a decimal mark that is not
 * the output's, and a binary number gets the shortest that reads back to it. */
#include "base/numbers.h"
#include "base/text/decimal.h"
#include "base/text/escape.h"
#include "base/text/number.h"
#include "job/settings/output.h"
#include "result/emit/emitter.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <unistd.h>

struct text_writer {
    struct emitter *emitter;
    char delimiter;
    bool terminal, raw_text, decimal_comma;
    bool special[256]; /* the bytes that keep a text from being copied as it is */
    int64_t neutralised;
    struct sink sink;
};

/* Whether a spreadsheet could run the text. A sign before digits and punctuation alone, as in
 * -05:23:28 or +44 20 7946, calls no function, and is too common in data to be altered. */
static bool is_formula(struct text text)
{
    char first = text.length > 0 ? *text.bytes : 'a';
    if (first != '-' && first != '+')
        return first == '=' || first == '@' || first == '\t' || first == '\r';
    size_t plain = 1;
    while (plain < text.length && text.bytes[plain] &&
           strchr("0123456789.,:+-/ ", text.bytes[plain]))
        plain++;
    double value;
    return plain < text.length && farout_cell_parse(text, NOTATION_POINT, &value) == CELL_WORD &&
           farout_cell_parse(text, NOTATION_COMMA, &value) == CELL_WORD;
}

static bool is_plain(const struct text_writer *writer, struct text text)
{
    bool special = false;
    for (size_t i = 0; i < text.length; i++)
        special |= writer->special[(unsigned char)text.bytes[i]];
    return !special;
}

/* A line that starts with # would be read as a comment. */
static bool needs_quotes(const struct text_writer *writer, struct text text, bool first)
{
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.bytes[i];
        if (byte == writer->delimiter || byte == '"' || byte == '\n' || byte == '\r')
            return true;
    }
    return farout_text_trim(text).length < text.length ||
           (first && text.length > 0 && *text.bytes == '#');
}

static void put_text(struct text_writer *writer, struct text text, bool first)
{
    bool neutralise = !writer->raw_text && is_formula(text);
    writer->neutralised += neutralise;
    farout_put_csv_text(&writer->sink, text.bytes, text.length, needs_quotes(writer, text, first),
                        neutralise, writer->terminal);
}

/* A real keeps its point, and with it its type for whoever reads the file. */
static void put_number(struct sink *sink, struct numbers numbers, size_t row)
{
    char *digits = sink_room(sink, NUMBER_TEXT_SIZE + sizeof "-0.0");
    size_t length = farout_numbers_format(numbers, row, digits);
    if (numbers.type >= VALUE_FLOAT16 && length > 0 && !strpbrk(digits, ".ei")) {
        double value;
        farout_numbers_widen(numbers_from(numbers, row), 1, &value, 1);
        if (value == 0 && signbit(value))
            length = (size_t)(stpcpy(digits, "-0") - digits);
        length = (size_t)(stpcpy(digits + length, ".0") - digits);
    }
    sink->used += length;
}

static farout_status put_cell(struct text_writer *writer, const struct cells *cells, size_t row,
                              bool first, farout_error *error)
{
    if (cells->missing && cells->missing[row])
        return FAROUT_OK;
    if (!cells->texts) {
        put_number(&writer->sink, cells->numbers, row);
        return FAROUT_OK;
    }
    struct text text = cells->texts[row];
    if (is_plain(writer, text) && (writer->raw_text || !is_formula(text))) {
        farout_sink_bytes(&writer->sink, text.bytes, text.length);
        return FAROUT_OK;
    }
    FAROUT_TRY(farout_cell_utf8(writer->emitter, cells, row, &text, error));
    put_text(writer, text, first);
    return FAROUT_OK;
}

/* Whether the cell is a number from a file whose decimal mark is not the output's. */
static bool needs_other_mark(const struct text_writer *writer, const struct input_batch *batch,
                             size_t column, size_t row)
{
    const struct cells *cells = &batch->cells[column];
    bool comma = batch->part->decimal_comma;
    double value;
    return comma != writer->decimal_comma && cells->texts && is_numeric(batch->types[column]) &&
           !(cells->missing && cells->missing[row]) &&
           farout_cell_parse(cells->texts[row], comma ? NOTATION_COMMA : NOTATION_POINT, &value) ==
               CELL_NUMBER;
}

/* Points and commas change places, so that marks between thousands stay right too. */
static farout_status put_with_other_mark(struct text_writer *writer, const struct cells *cells,
                                         size_t row, bool first, farout_error *error)
{
    struct text text;
    FAROUT_TRY(farout_cell_utf8(writer->emitter, cells, row, &text, error));
    for (char *at = writer->emitter->utf8.bytes; at < text.bytes + text.length; at++)
        *at = (char)(*at == '.' ? ',' : *at == ',' ? '.' : *at);
    put_text(writer, text, first);
    return FAROUT_OK;
}

static bool is_empty_row(const struct emitter *emitter, const struct cells *cells, size_t row)
{
    for (size_t j = 0; j < emitter->width; j++) {
        const struct cells *column = &cells[emitter->columns[j].index];
        double value = 0;
        if (column->missing && column->missing[row])
            continue;
        if (!column->texts)
            farout_numbers_widen(numbers_from(column->numbers, row), 1, &value, 1);
        if (column->texts ? column->texts[row].length > 0 : !isnan(value))
            return false;
    }
    return true;
}

static void put_real(struct text_writer *writer, double value)
{
    char digits[DECIMAL_SIZE];
    size_t length = farout_decimal_real(value, digits);
    char *point = writer->decimal_comma ? memchr(digits, '.', length) : NULL;
    if (point)
        *point = ',';
    farout_put_csv_text(&writer->sink, digits, length, point && writer->delimiter == ',', false,
                        false);
}

static void put_added(struct text_writer *writer, enum value_type type, union added_value value)
{
    if (type == VALUE_BOOL)
        sink_text(&writer->sink, value.integer ? "true" : "false");
    else if (type == VALUE_INT64)
        farout_put_integer(&writer->sink, value.integer);
    else
        put_real(writer, value.real);
}

static farout_status put_row(struct text_writer *writer, const struct input_batch *batch,
                             size_t row, const struct row_choice *choice, farout_error *error)
{
    const struct emitter *emitter = writer->emitter;
    struct sink *sink = &writer->sink;
    if (emitter->added_width == 0 && is_empty_row(emitter, batch->cells, row))
        sink_text(sink, "\"\""); /* or it would be read as a blank line */
    for (size_t j = 0; j < emitter->width; j++) {
        sink_repeat(sink, writer->delimiter, j > 0);
        size_t column = emitter->columns[j].index;
        if (needs_other_mark(writer, batch, column, row))
            FAROUT_TRY(put_with_other_mark(writer, &batch->cells[column], row, j == 0, error));
        else
            FAROUT_TRY(put_cell(writer, &batch->cells[column], row, j == 0, error));
    }
    for (size_t c = 0; c < emitter->added_width; c++) {
        sink_char(sink, writer->delimiter);
        if (choice->known[c][row])
            put_added(writer, emitter->added[c].type, choice->values[c][row]);
    }
    sink_char(sink, '\n');
    return FAROUT_OK;
}

static farout_status put_batch(void *context, const struct input_batch *batch, farout_error *error)
{
    struct text_writer *writer = context;
    struct row_choice choice;
    FAROUT_TRY(
        farout_emitter_choose_rows(writer->emitter, batch->rows, batch->count, &choice, error));
    for (size_t i = 0; i < batch->count; i++)
        if (choice.keep[i])
            FAROUT_TRY(put_row(writer, batch, i, &choice, error));
    return farout_sink_check(&writer->sink, writer->emitter->target->name, error);
}

/* A table with no names gets no header, unless columns are added to it. Bare numbers as names would
 * then be read back as a row. */
static void put_header(struct text_writer *writer)
{
    const struct emitter *emitter = writer->emitter;
    if (!emitter->named && emitter->added_width == 0)
        return;
    bool numbered = true;
    for (size_t c = 0; c < stored_columns(emitter->source); c++)
        numbered &= !emitter->source->columns[c].named;
    for (size_t j = 0; j < emitter->width; j++) {
        const struct source_column *column = &emitter->source->columns[emitter->columns[j].index];
        sink_repeat(&writer->sink, writer->delimiter, j > 0);
        sink_text(&writer->sink, numbered && !column->named ? "column_" : "");
        if (column->named || numbered)
            put_text(writer, text_of(column->name), j == 0);
    }
    for (size_t i = 0; i < emitter->added_width; i++) {
        sink_char(&writer->sink, writer->delimiter);
        sink_text(&writer->sink, emitter->added[i].name);
    }
    sink_char(&writer->sink, '\n');
}

/* Semicolons go with decimal commas, so a CSV that has them keeps them. */
static char choose_delimiter(const struct emitter *emitter)
{
    char delimiter = emitter->target->format->delimiter;
    for (size_t i = 0; i < emitter->source->part_count; i++)
        if (emitter->source->parts[i].rows > 0 && emitter->source->parts[i].delimiter != ';')
            return delimiter;
    return (char)(delimiter == ',' ? ';' : delimiter);
}

/* A file of whole numbers shows no decimal mark, so one file with decimal commas decides for all.
 * Files that do not share a delimiter get points. */
static bool has_decimal_commas(const struct source *source)
{
    const struct part *first = NULL;
    bool any = false;
    for (const struct part *part = source->parts; part < source->parts + source->part_count;
         part++) {
        if (part->rows == 0)
            continue;
        first = first ? first : part;
        if (part->delimiter != first->delimiter)
            return false;
        any |= part->decimal_comma;
    }
    return any;
}

static farout_status put_table(struct text_writer *writer, farout_error *error)
{
    for (size_t byte = 0; byte < COUNT_OF(writer->special); byte++)
        writer->special[byte] = byte <= ' ' || byte > '~' || byte == '"' || byte == '#' ||
                                byte == (size_t)writer->delimiter;
    put_header(writer);
    FAROUT_TRY(
        farout_emitter_read(writer->emitter, "writing rows", WANT_TEXTS, put_batch, writer, error));
    farout_sink_drain(&writer->sink);
    return farout_sink_check(&writer->sink, writer->emitter->target->name, error);
}

farout_status farout_emit_text(struct emitter *emitter, farout_error *error)
{
    const struct emit_target *target = emitter->target;
    struct job *job = emitter->job;
    struct text_writer writer = {.emitter = emitter,
                                 .delimiter = choose_delimiter(emitter),
                                 .terminal = isatty(fileno(target->stream)),
                                 .raw_text = job->output->raw_text,
                                 .decimal_comma = has_decimal_commas(emitter->source),
                                 .sink.stream = target->stream};
    FAROUT_TRY(farout_emitter_list_columns(emitter, error));
    if (target->format->compression != COMPRESSION_NONE)
        FAROUT_TRY(farout_compress_open(target->format->compression, target->stream, job->budget,
                                        &writer.sink.stream, error));
    farout_status status = put_table(&writer, error);
    if (writer.sink.stream != target->stream && fclose(writer.sink.stream) != 0 &&
        status == FAROUT_OK)
        status = FAROUT_FAIL_IO(error, errno, "cannot write %s", target->name);
    if (status == FAROUT_OK && writer.neutralised > 0)
        farout_monitor_notice(job->monitor,
                              "put ' before %" PRId64 " cell%s that a spreadsheet would run as a "
                              "formula; --raw-text keeps text as it is",
                              writer.neutralised, writer.neutralised == 1 ? "" : "s");
    return status;
}
