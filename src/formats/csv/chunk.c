/* Sorts the lines of a chunk into rows, gaps, comments and blank lines, and lays out the cells. */
#include "formats/csv/chunk.h"

#include "base/numbers.h"
#include "base/text/utf8.h"
#include "formats/csv/shape.h"

#include <inttypes.h>
#include <math.h>

enum { LONGEST_LABEL = 24 };

struct line_scan {
    struct parser parser;
    const char *at;
    uint32_t *starts;
    const uint32_t *totals, *totals_end; /* those that have not been passed */
    struct line_tally empty;             /* the empty lines since the last row */
};

/* ---- Lines that are not rows ---- */

/* Whether a row is the last before a blank line, a comment or the end of the file. Only the start
 * of the next line is examined, since the chunk holds that wherever it was cut. */
static bool ends_block(const struct parser *parser, const char *next)
{
    char delimiter = parser->parsing->dialect.delimiter;
    const char *held = parser->chunk->text.bytes + parser->chunk->held;
    const char *end = next + min_size((size_t)(held - next), LOOKAHEAD_BYTES - 1), *at = next;
    while (at < end && is_blank(*at, delimiter))
        at++;
    if (at == end)
        return end == held;
    if (*at == '#')
        return !starts_like_a_label(at);
    while (at < end && *at != '\n' && (*at == delimiter || is_blank(*at, delimiter)))
        at++;
    return at == end || *at == '\n' || *at == END_OF_FILE_MARK;
}

static void mark_block_end(const struct line_scan *scan)
{
    size_t rows = scan->parser.chunk->rows;
    if (rows > 0 && ends_block(&scan->parser, scan->at))
        scan->starts[rows - 1] |= ENDS_BLOCK;
}

static void skip_line(struct line_scan *scan, struct line_tally *tally)
{
    tally_line(tally, farout_parser_line(&scan->parser, scan->at));
    scan->at = farout_line_end(scan->at, scan->parser.end);
}

static void add_gap(struct line_scan *scan)
{
    const struct parsing *parsing = scan->parser.parsing;
    struct chunk *chunk = scan->parser.chunk;
    for (size_t i = 0; i < parsing->number_count; i++)
        ((double *)chunk->numbers.bytes)[chunk->rows * parsing->number_count + i] = NAN;
    for (size_t i = 0; i < parsing->text_count; i++)
        ((struct text *)chunk->texts.bytes)[i * chunk->capacity + chunk->rows] = text_of("");
    scan->starts[chunk->rows++] = GAP_ROW;
}

/* In a series, the empty lines before a row are gaps, unless it is the file's first. */
static void resolve_empty_lines(struct line_scan *scan, bool row_follows)
{
    struct chunk *chunk = scan->parser.chunk;
    if (row_follows && scan->parser.parsing->series && (chunk->number > 0 || chunk->rows > 0))
        for (int64_t i = 0; i < scan->empty.count; i++)
            add_gap(scan);
    else
        tally_add(&chunk->skipped[SKIP_BLANK], scan->empty);
    scan->empty.count = 0;
}

/* ---- Rows ---- */

/* Totals often leave out the columns that have no sum, and then only their label tells. */
static bool is_ragged_totals(const struct parser *parser, const char *record)
{
    const char *next = farout_line_end(record, parser->end);
    char delimiter = parser->parsing->dialect.delimiter;
    size_t length = 0;
    while (record + length < next && length < LONGEST_LABEL &&
           (record[length] != delimiter || delimiter == BLANKS))
        length++;
    return parser->wrong_width && !parser->parsing->declared && ends_block(parser, next) &&
           farout_text_names_total((struct text){record, length});
}

static farout_status list_totals(struct line_scan *scan, uint32_t offset)
{
    struct parser *parser = &scan->parser;
    FAROUT_TRY(farout_chunk_list_totals(parser->parsing, parser->chunk, offset, parser->error));
    parser->wrong_width = false;
    scan->at = farout_line_end(scan->at, parser->end);
    return FAROUT_OK;
}

static const char *record_end(const struct parser *parser, const char *at)
{
    for (struct text_field field = {0}; !field.last;)
        at = farout_field_read(at, parser->end, parser->parsing->dialect.delimiter, &field);
    return at;
}

static inline farout_status take_row(struct line_scan *scan, const char *end)
{
    struct parser *parser = &scan->parser;
    struct chunk *chunk = parser->chunk;
    uint32_t offset = (uint32_t)(scan->at - chunk->text.bytes);
    if (scan->empty.count > 0)
        resolve_empty_lines(scan, true);
    if (scan->totals < scan->totals_end && *scan->totals == offset) {
        scan->totals++;
        tally_line(&chunk->skipped[SKIP_TOTALS], farout_parser_line(parser, scan->at));
        scan->at = record_end(parser, scan->at);
        return FAROUT_OK;
    }
    scan->starts[chunk->rows] = offset;
    farout_status status = farout_record_parse(parser, &scan->at, end);
    return status != FAROUT_OK && is_ragged_totals(parser, scan->at) ? list_totals(scan, offset)
                                                                     : status;
}

static farout_status take_hash_line(struct line_scan *scan)
{
    struct parser *parser = &scan->parser;
    const struct parsing *parsing = parser->parsing;
    const char *end = farout_line_end(scan->at, parser->end);
    enum hash_line kind = farout_hash_line(&parsing->dialect, scan->at, end);
    if (kind == HASH_COMMENT || (parsing->declared && kind != HASH_ROW)) {
        skip_line(scan, &parser->chunk->skipped[SKIP_COMMENT]);
        return FAROUT_OK;
    }
    bool is_id = !parsing->first_reading || !parsing->first_is_used;
    if (kind == HASH_ROW || (kind == HASH_ROW_IF_ID && is_id))
        return take_row(scan, end);
    struct text line = farout_text_trim((struct text){scan->at, (size_t)(end - scan->at)});
    return FAROUT_FAIL(parser->error, FAROUT_ERROR_DATA,
                       "%s, line %" PRId64 " starts like a comment, but has the fields of a row: "
                       "'%s'; delete the line or its #%s",
                       parsing->file, farout_parser_line(parser, scan->at),
                       farout_excerpt(line).text,
                       kind == HASH_ROW_IF_ID ? ", or give the first column to --id" : "");
}

/* For a line that does not start with a value. */
static farout_status take_other_line(struct line_scan *scan)
{
    const struct parsing *parsing = scan->parser.parsing;
    char delimiter = parsing->dialect.delimiter;
    mark_block_end(scan);
    if (starts_with_hash(scan->at, delimiter))
        return take_hash_line(scan);
    if (!farout_line_is_empty(scan->at, parsing->declared ? BLANKS : delimiter))
        return take_row(scan, scan->parser.end);
    if (parsing->series && farout_line_has_delimiter(scan->at, delimiter)) {
        resolve_empty_lines(scan, true);
        add_gap(scan);
        scan->at = farout_line_end(scan->at, scan->parser.end);
    } else {
        skip_line(scan, &scan->empty);
    }
    return FAROUT_OK;
}

static farout_status take_lines(struct line_scan *scan)
{
    char delimiter = scan->parser.parsing->dialect.delimiter;
    while (scan->at < scan->parser.end) {
        unsigned char first = (unsigned char)*scan->at;
        if (first <= ' ')
            first = (unsigned char)*skip_blanks(scan->at, delimiter);
        if (first < ' ' || first == '#' || first == (unsigned char)delimiter)
            FAROUT_TRY(take_other_line(scan));
        else
            FAROUT_TRY(take_row(scan, scan->parser.end));
    }
    mark_block_end(scan);
    resolve_empty_lines(scan, false);
    return FAROUT_OK;
}

/* A quote may hold line breaks, but a stray one would hide every row down to the next quote. */
static farout_status check_quotes(struct line_scan *scan)
{
    struct parser *parser = &scan->parser;
    const struct parsing *parsing = parser->parsing;
    const struct chunk *chunk = parser->chunk;
    size_t records =
        chunk->rows + chunk->totals_count +
        (size_t)(chunk->skipped[SKIP_BLANK].count + chunk->skipped[SKIP_COMMENT].count);
    for (size_t row = 0; records < chunk->lines && !parsing->declared && row < chunk->rows; row++) {
        if (scan->starts[row] >= GAP_ROW)
            continue;
        const char *record = chunk->text.bytes + (scan->starts[row] & ~ENDS_BLOCK);
        const char *end = record_end(parser, record);
        size_t lines = farout_count_lines(record, end);
        records += lines - 1;
        if (lines < 2 || !farout_record_swallows_rows(&parsing->dialect, record, end))
            continue;
        int64_t line = farout_parser_line(parser, record);
        return FAROUT_FAIL(parser->error, FAROUT_ERROR_DATA,
                           "%s, line %" PRId64 " opens a quote that runs on to line %" PRId64
                           ", over lines that look like rows; close the quote, or delete it",
                           parsing->file, line, line + (int64_t)lines - 1);
    }
    return FAROUT_OK;
}

/* ---- Cells ---- */

static void lay_out_cells(const struct parsing *parsing, struct chunk *chunk)
{
    const double *numbers = (const double *)chunk->numbers.bytes;
    const struct text *texts = (const struct text *)chunk->texts.bytes;
    for (size_t column = 0; column < parsing->dialect.width; column++) {
        struct cells *cells = &chunk->cells[column];
        *cells = (struct cells){0};
        if (parsing->wanted[column] & WANT_NUMBERS)
            cells->numbers = (struct numbers){numbers, parsing->number_count * sizeof(double),
                                              VALUE_FLOAT64, false};
        if (parsing->parsed[column] & WANT_NUMBERS)
            numbers++;
        if (parsing->wanted[column] & WANT_TEXTS) {
            cells->texts = texts;
            texts += chunk->capacity;
        }
    }
}

static farout_status make_room(const struct parsing *parsing, struct chunk *chunk,
                               farout_error *error)
{
    /* Each field of a row takes a byte at least. One more row may be begun and refused. */
    size_t shortest = max_size(parsing->dialect.width - parsing->dialect.spare_column, 2);
    size_t rows = chunk->capacity =
        parsing->series ? chunk->lines : min_size(chunk->lines, chunk->size / shortest + 1);
    FAROUT_TRY(farout_buffer_reserve(&chunk->numbers, parsing->budget,
                                     rows * parsing->number_count * sizeof(double), 0, error));
    FAROUT_TRY(farout_buffer_reserve(&chunk->texts, parsing->budget,
                                     rows * parsing->text_count * sizeof(struct text), 0, error));
    return farout_buffer_reserve(&chunk->starts, parsing->budget, rows * sizeof(uint32_t), 0,
                                 error);
}

farout_status farout_chunk_parse(const struct parsing *parsing, struct chunk *chunk,
                                 farout_error *error)
{
    FAROUT_TRY(make_room(parsing, chunk, error));
    lay_out_cells(parsing, chunk);
    chunk->rows = 0;
    chunk->escaped = false;
    memset(chunk->skipped, 0, sizeof chunk->skipped);
    struct line_scan scan = {.parser = {.parsing = parsing,
                                        .chunk = chunk,
                                        .end = chunk->text.bytes + chunk->size,
                                        .error = error,
                                        .counted = chunk->text.bytes,
                                        .line = chunk->first_line},
                             .at = chunk->text.bytes,
                             .starts = (uint32_t *)chunk->starts.bytes,
                             .totals = (const uint32_t *)chunk->totals.bytes};
    scan.totals_end = chunk->totals_count ? scan.totals + chunk->totals_count : scan.totals;
    FAROUT_TRY(take_lines(&scan));
    return check_quotes(&scan);
}

farout_status farout_chunk_list_totals(const struct parsing *parsing, struct chunk *chunk,
                                       uint32_t offset, farout_error *error)
{
    size_t place = chunk->totals_count, used = place * sizeof offset;
    FAROUT_TRY(
        farout_buffer_reserve(&chunk->totals, parsing->budget, used + sizeof offset, used, error));
    uint32_t *offsets = (uint32_t *)chunk->totals.bytes;
    for (; place > 0 && offsets[place - 1] > offset; place--)
        offsets[place] = offsets[place - 1];
    offsets[place] = offset;
    chunk->totals_count++;
    return FAROUT_OK;
}

/* A column that a header declares as float32 holds what its digits round to in that type. */
static void round_to_declared(const struct parsing *parsing, struct chunk *chunk)
{
    double *numbers = (double *)chunk->numbers.bytes;
    for (size_t column = 0; column < parsing->dialect.width; column++) {
        if (!(parsing->parsed[column] & WANT_NUMBERS))
            continue;
        for (size_t row = 0; parsing->columns[column].type == VALUE_FLOAT32 && row < chunk->rows;
             row++)
            numbers[row * parsing->number_count] = (float)numbers[row * parsing->number_count];
        numbers++;
    }
}

/* Only a quoted field's text comes right after a quote. */
static void unescape_texts(const struct parsing *parsing, struct chunk *chunk)
{
    for (size_t i = 0; i < parsing->text_count; i++) {
        struct text *text = (struct text *)chunk->texts.bytes + i * chunk->capacity;
        for (const struct text *end = text + chunk->rows; text < end; text++)
            if (text->length > 0 && text->bytes > chunk->text.bytes && text->bytes[-1] == '"')
                farout_text_unescape(text);
    }
}

struct batch farout_chunk_finish(const struct parsing *parsing, struct chunk *chunk)
{
    round_to_declared(parsing, chunk);
    if (chunk->escaped)
        unescape_texts(parsing, chunk);
    return (struct batch){chunk->rows, chunk->cells};
}
