/* Parses the records of a chunk. A plain number is converted where it stands; anything else is
 * first cut out as a field. */
#include "table/text/chunk.h"

#include "base/numbers.h"
#include "table/encoding.h"

#include <inttypes.h>

struct parser {
    const struct parsing *parsing;
    struct chunk *chunk;
    const char *end;
    size_t row, capacity;
    farout_error *error;

    /* The last place whose line was asked for, so that each line feed is counted once. */
    const char *counted;
    int64_t line;
};

static int64_t line_at(struct parser *parser, const char *at)
{
    if (at >= parser->counted)
        parser->line += (int64_t)farout_count_lines(parser->counted, at);
    else
        parser->line -= (int64_t)farout_count_lines(at, parser->counted);
    parser->counted = at;
    return parser->line;
}

static farout_status refuse_width(struct parser *parser, const char *record, size_t fields)
{
    const struct parsing *parsing = parser->parsing;
    struct text line = {record, (size_t)(farout_line_end(record, parser->end) - record)};
    return FAROUT_FAIL(parser->error, FAROUT_ERROR_DATA,
                       "%s, line %" PRId64
                       " has %zu field%s, but the table has %zu column%s: '%s'; "
                       "mend the line, or see --delimiter and --skip-lines",
                       parsing->file, line_at(parser, record), fields, fields == 1 ? "" : "s",
                       parsing->dialect.width, parsing->dialect.width == 1 ? "" : "s",
                       farout_excerpt(farout_text_trim(line)).text);
}

static double parse_cell(struct parser *parser, struct cells *cells, struct text cell)
{
    double value;
    if (farout_dialect_cell(&parser->parsing->dialect, cell, &value) == CELL_WORD &&
        cells->words++ == 0) {
        cells->first_word = cell;
        cells->first_word_line = line_at(parser, cell.bytes);
    }
    return value;
}

/* Takes the field's number and text, as far as they are wanted. */
static void take_field(struct parser *parser, size_t column, struct text_field field,
                       double *number, struct text *text)
{
    uint8_t wanted = parser->parsing->wanted[column];
    if (wanted & WANT_NUMBERS)
        *number = parse_cell(parser, &parser->chunk->cells[column], field.text);
    if (!(wanted & WANT_TEXTS))
        return;
    if (field.doubled)
        farout_field_undouble(&field);
    *text = field.text;
}

/* Returns the start of the next field, or NULL if this one is not just a number. */
static inline const char *take_plain_number(const char *at, const char *end, char delimiter,
                                            char mark, double *number, bool *last)
{
    if (*at <= ' ')
        at = skip_blanks(at, delimiter);
    at = farout_number_scan_marked(at, end, mark, number);
    if (!at)
        return NULL;
    return *at == delimiter && delimiter > ' ' ? at + 1 : end_field(at, delimiter, last);
}

/* Fields beyond the last column are only trailing delimiters if they are empty. */
static farout_status skip_extra_fields(struct parser *parser, const char *record, const char **at,
                                       const char *end)
{
    size_t fields = parser->parsing->dialect.width, filled = 0;
    for (struct text_field field = {0}; !field.last; fields++) {
        *at = farout_field_read(*at, end, parser->parsing->dialect.delimiter, &field);
        filled += field.text.length > 0;
    }
    return filled ? refuse_width(parser, record, fields) : FAROUT_OK;
}

/* Parses the record at `*next`, which may reach as far as `end`, and moves past it. */
static farout_status parse_record(struct parser *parser, const char **next, const char *end)
{
    const struct parsing *parsing = parser->parsing;
    const size_t width = parsing->dialect.width;
    const char delimiter = parsing->dialect.delimiter;
    const char mark = parsing->dialect.notation == NOTATION_COMMA ? ',' : '.';
    double *number = (double *)parser->chunk->numbers.bytes + parser->row * parsing->number_count;
    struct text *text = (struct text *)parser->chunk->texts.bytes + parser->row;

    const char *record = *next, *at = record;
    bool last = false;
    for (size_t column = 0; column < width; column++) {
        uint8_t wanted = parsing->wanted[column];
        if (wanted == WANT_NUMBERS && !last && mark != delimiter) {
            const char *stop = take_plain_number(at, end, delimiter, mark, number, &last);
            if (stop) {
                at = stop;
                number++;
                continue;
            }
        }
        struct text_field field = {.text = {at, 0}, .last = true};
        if (!last)
            at = farout_field_read(at, end, delimiter, &field);
        else if (column + parsing->dialect.spare_column < width)
            return refuse_width(parser, record, column);
        if (field.broken)
            return FAROUT_FAIL(parser->error, FAROUT_ERROR_DATA,
                               "%s, line %" PRId64 ": the quote that opens field %zu is not closed "
                               "at the end of a field",
                               parsing->file, line_at(parser, field.text.bytes), column);
        last = field.last;
        take_field(parser, column, field, number, text);
        number += wanted & WANT_NUMBERS ? 1 : 0;
        text += wanted & WANT_TEXTS ? parser->capacity : 0;
    }
    *next = at;
    parser->row++;
    return last ? FAROUT_OK : skip_extra_fields(parser, record, next, end);
}

static farout_status parse_records(struct parser *parser)
{
    const struct dialect *dialect = &parser->parsing->dialect;
    struct chunk *chunk = parser->chunk;
    const char *last_row = NULL;
    for (const char *at = chunk->text.bytes; at < parser->end;) {
        const char *end = *at == '#' ? farout_line_end(at, parser->end) : parser->end;
        if (*at == '#' && !farout_dialect_hash_is_row(dialect, at, end)) {
            at = end;
        } else if (farout_line_is_empty(at,
                                        parser->parsing->declared ? BLANKS : dialect->delimiter)) {
            const char *next = farout_line_end(at, end);
            if (!chunk->bare_line && dialect->delimiter != BLANKS &&
                memchr(at, dialect->delimiter, (size_t)(next - at - 1)))
                chunk->bare_line = line_at(parser, at);
            at = next;
        } else {
            last_row = at;
            FAROUT_TRY(parse_record(parser, &at, end));
        }
    }
    if (last_row)
        chunk->last_row_line =
            chunk->first_line + (int64_t)(chunk->lines - farout_count_lines(last_row, parser->end));
    return FAROUT_OK;
}

static void lay_out_cells(const struct parser *parser)
{
    const struct parsing *parsing = parser->parsing;
    const double *numbers = (const double *)parser->chunk->numbers.bytes;
    const struct text *texts = (const struct text *)parser->chunk->texts.bytes;
    for (size_t column = 0; column < parsing->dialect.width; column++) {
        struct cells *cells = &parser->chunk->cells[column];
        *cells = (struct cells){0};
        if (parsing->wanted[column] & WANT_NUMBERS)
            cells->numbers = (struct numbers){numbers++, parsing->number_count * sizeof(double),
                                              VALUE_FLOAT64, false};
        if (parsing->wanted[column] & WANT_TEXTS) {
            cells->texts = texts;
            texts += parser->capacity;
        }
    }
}

/* A column that a header declares as float32 holds what its digits round to in that type. */
static void round_to_declared(const struct parser *parser)
{
    const struct parsing *parsing = parser->parsing;
    double *numbers = (double *)parser->chunk->numbers.bytes;
    for (size_t column = 0; column < parsing->dialect.width; column++) {
        if (!(parsing->wanted[column] & WANT_NUMBERS))
            continue;
        for (size_t row = 0; parsing->columns[column].type == VALUE_FLOAT32 && row < parser->row;
             row++)
            numbers[row * parsing->number_count] = (float)numbers[row * parsing->number_count];
        numbers++;
    }
}

farout_status farout_chunk_parse(const struct parsing *parsing, struct chunk *chunk,
                                 struct batch *batch, farout_error *error)
{
    /* Each field of a row takes a byte at least. One more row may be begun and refused. */
    size_t shortest = max_size(parsing->dialect.width - parsing->dialect.spare_column, 2);
    struct parser parser = {.parsing = parsing,
                            .chunk = chunk,
                            .end = chunk->text.bytes + chunk->size,
                            .capacity = min_size(chunk->lines, chunk->size / shortest + 1),
                            .error = error,
                            .counted = chunk->text.bytes,
                            .line = chunk->first_line};
    FAROUT_TRY(farout_buffer_reserve(&chunk->numbers, parsing->budget,
                                     parser.capacity * parsing->number_count * sizeof(double), 0,
                                     error));
    FAROUT_TRY(farout_buffer_reserve(&chunk->texts, parsing->budget,
                                     parser.capacity * parsing->text_count * sizeof(struct text), 0,
                                     error));
    lay_out_cells(&parser);
    FAROUT_TRY(parse_records(&parser));
    round_to_declared(&parser);
    *batch = (struct batch){parser.row, chunk->cells};
    return FAROUT_OK;
}
