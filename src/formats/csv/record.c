/* Parses one record. A plain number is converted where it stands; anything else is first cut out
 * as a field. */
#include "base/numbers.h"
#include "base/text/number_scan.h"
#include "base/text/utf8.h"
#include "formats/csv/chunk.h"

#include <inttypes.h>

#define NO_MARK '0' /* as a decimal mark it never matches, since digits are taken first */

int64_t farout_parser_line(struct parser *parser, const char *at)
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
    parser->wrong_width = true;
    struct text line = {record, (size_t)(farout_line_end(record, parser->end) - record)};
    return FAROUT_FAIL(
        parser->error, FAROUT_ERROR_DATA,
        "%s, line %" PRId64 " has %zu field%s, but the table has %zu column%s: '%s'; "
        "mend the line, or see --delimiter and --skip-lines",
        parsing->file, farout_parser_line(parser, record), fields, fields == 1 ? "" : "s",
        parsing->dialect.width, parsing->dialect.width == 1 ? "" : "s",
        farout_excerpt(farout_text_trim(line)).text);
}

static farout_status refuse_quote(struct parser *parser, struct text field, size_t column)
{
    size_t rest = (size_t)(farout_line_end(field.bytes, parser->end) - field.bytes);
    return FAROUT_FAIL(parser->error, FAROUT_ERROR_DATA,
                       "%s, line %" PRId64 ": the quote that opens field %zu is not closed at the "
                       "end of a field; close it, or delete it%s",
                       parser->parsing->file, farout_parser_line(parser, field.bytes), column,
                       memmem(field.bytes, rest, "\\\"", 2)
                           ? "; a field that has line breaks needs \"\" for a quote, not \\\""
                           : "");
}

/* ---- Noting marks ---- */

static bool notes_marks_of(const struct parsing *parsing, size_t column)
{
    return parsing->notes_marks && parsing->dialect.numeric[column];
}

static void choose_path(const struct parsing *parsing, size_t column, struct column_state *state)
{
    bool comma = parsing->dialect.notation == NOTATION_COMMA;
    bool shown =
        !notes_marks_of(parsing, column) || state->marks & (comma ? MARK_COMMA : MARK_POINT);
    state->only_ambiguous =
        !shown && state->marks & (comma ? MARK_AMBIGUOUS_COMMA : MARK_AMBIGUOUS_POINT);
    state->fast_path = parsing->parsed[column] == WANT_NUMBERS &&
                       (shown || state->only_ambiguous || state->marks & MARK_WHOLE);
    state->mark = comma ? ',' : '.';
    if (!(shown || state->only_ambiguous) || state->mark == parsing->dialect.delimiter)
        state->mark = NO_MARK;
}

void farout_chunk_start(const struct parsing *parsing, struct chunk *chunk)
{
    for (size_t column = 0; column < parsing->dialect.width; column++)
        choose_path(parsing, column, &chunk->states[column]);
}

static uint8_t note_mark(struct parser *parser, size_t column, struct text cell)
{
    const struct parsing *parsing = parser->parsing;
    struct column_state *state = &parser->chunk->states[column];
    struct lane_findings *findings = &parser->chunk->findings;
    uint8_t mark = farout_cell_mark(&parsing->dialect, cell);
    if (!(mark & ~state->marks))
        return mark;
    state->marks |= mark;
    choose_path(parsing, column, state);
    findings->decisive |= (mark & MARKS_DECISIVE) && (parsing->wanted[column] & WANT_NUMBERS);
    if (mark & (MARKS_DECISIVE | MARKS_AMBIGUOUS) &&
        !findings->examples[example_index(mark)].place.count) {
        struct mark_example *example = &findings->examples[example_index(mark)];
        tally_line(&example->place, farout_parser_line(parser, cell.bytes));
        memcpy(example->text, cell.bytes, min_size(cell.length, sizeof example->text - 1));
    }
    return mark;
}

/* ---- Fields ---- */

/* Notes the cell's mark. Until a file has shown its notation, a number in the other one is
 * accepted, so that it cannot fail a formula; the table is then read again. */
static enum cell_kind note_number_mark(struct parser *parser, size_t column, struct text cell,
                                       enum cell_kind kind, double *value)
{
    const struct dialect *dialect = &parser->parsing->dialect;
    uint8_t own = dialect->notation == NOTATION_COMMA ? MARK_COMMA : MARK_POINT;
    if (kind == CELL_MISSING || (kind == CELL_NUMBER && parser->chunk->states[column].marks & own))
        return kind;
    uint8_t mark = note_mark(parser, column, cell);
    if (kind == CELL_NUMBER || !(mark & MARKS_DECISIVE) || dialect->notation_known)
        return kind;
    parser->chunk->findings.used_other_notation = true;
    return farout_dialect_any_cell(dialect, cell, value);
}

static double parse_cell(struct parser *parser, size_t column, struct text cell)
{
    const struct parsing *parsing = parser->parsing;
    struct cells *cells = &parser->chunk->cells[column];
    double value;
    enum cell_kind kind = farout_dialect_cell(&parsing->dialect, cell, &value);
    if (notes_marks_of(parsing, column))
        kind = note_number_mark(parser, column, cell, kind, &value);
    if (kind == CELL_NUMBER && parsing->dialect.addresses[column] && farout_cell_is_address(cell)) {
        kind = CELL_WORD;
        value = WORD_VALUE;
    }
    if (kind == CELL_WORD && (parsing->wanted[column] & WANT_NUMBERS) && cells->words++ == 0) {
        cells->first_word = cell;
        cells->first_word_line = farout_parser_line(parser, cell.bytes);
    }
    return value;
}

/* Takes the field's number and text, as far as they are needed. The other columns matter to the
 * notation only if the wanted ones do not show it. */
static void take_field(struct parser *parser, size_t column, const struct text_field *field,
                       double *number, struct text *text)
{
    const struct parsing *parsing = parser->parsing;
    uint8_t parsed = parsing->parsed[column];
    if (parsed & WANT_NUMBERS)
        *number = parse_cell(parser, column, field->text);
    else if (!parser->chunk->findings.decisive && notes_marks_of(parsing, column) &&
             has_point_or_comma(field->text))
        note_mark(parser, column, field->text);
    if (parsed & WANT_TEXTS) {
        parser->chunk->escaped |= field->escaped;
        *text = field->text;
    }
}

/* Whether the plain number [start, end) has one to three digits, the mark and three more. */
static inline bool is_ambiguous(const char *start, const char *end, char mark)
{
    start += *start == '-';
    return end - start >= 5 && end - start <= 7 && end[-4] == mark && *start > '0' &&
           end[-3] <= '9' && end[-2] <= '9';
}

/* Returns the start of the next field, or NULL if this one is not just a number. */
static inline const char *take_plain_number(const char *at, const char *end, char delimiter,
                                            const struct column_state *state, double *number,
                                            bool *last)
{
    if (*at <= ' ')
        at = skip_blanks(at, delimiter);
    const char *stop = scan_number(at, end, state->mark, number);
    if (!stop || (state->only_ambiguous && !is_ambiguous(at, stop, state->mark)))
        return NULL;
    return *stop == delimiter && delimiter > ' ' ? stop + 1 : end_field(stop, delimiter, last);
}

/* ---- Records ---- */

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

farout_status farout_record_parse(struct parser *parser, const char **next, const char *end)
{
    const struct parsing *parsing = parser->parsing;
    struct chunk *chunk = parser->chunk;
    const char delimiter = parsing->dialect.delimiter;
    const struct column_state *states = chunk->states, *beyond = states + parsing->dialect.width;
    double *number = (double *)chunk->numbers.bytes + chunk->rows * parsing->number_count;
    struct text *text = (struct text *)chunk->texts.bytes + chunk->rows;

    const char *record = *next, *at = record;
    bool last = false;
    for (const struct column_state *state = states; state < beyond; state++) {
        if (state->fast_path && !last) {
            const char *stop = take_plain_number(at, end, delimiter, state, number, &last);
            if (stop) {
                at = stop;
                number++;
                continue;
            }
        }
        size_t column = (size_t)(state - states);
        struct text_field field = {.text = {at, 0}, .last = true};
        if (!last)
            at = farout_field_read(at, end, delimiter, &field);
        else if (state + parsing->dialect.spare_column < beyond)
            return refuse_width(parser, record, column);
        if (field.broken)
            return refuse_quote(parser, field.text, column);
        last = field.last;
        take_field(parser, column, &field, number, text);
        number += parsing->parsed[column] & WANT_NUMBERS ? 1 : 0;
        text += parsing->parsed[column] & WANT_TEXTS ? chunk->capacity : 0;
    }
    if (!last)
        FAROUT_TRY(skip_extra_fields(parser, record, &at, end));
    *next = at;
    chunk->rows++;
    return FAROUT_OK;
}
