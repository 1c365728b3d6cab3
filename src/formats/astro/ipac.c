/* IPAC tables: keyword lines that start with a backslash, up to four header lines (names, types,
 * units, nulls) whose bars mark the columns, and then rows of fixed width. */
#include "base/numbers.h"
#include "base/text/number.h"
#include "base/text/utf8.h"
#include "formats/line_reader.h"
#include "formats/registry.h"

#include <ctype.h>
#include <strings.h>

enum header_line { NAMES, TYPES, UNITS, NULLS, HEADER_LINES };

#define SAMPLE_BYTES (64 * KIB)

struct ipac {
    struct line_reader base;

    size_t *bars; /* the position of the bar after each column, in characters */
    const char **nulls;
    struct text *cells;  /* of the current row */
    bool has_short_rows; /* trailing blanks have been left off */
};

static bool starts_with(struct text line, char first)
{
    return line.length && *line.bytes == first;
}

static bool is_ignored(struct text line)
{
    line = farout_text_trim(line);
    return line.length == 0 || starts_with(line, '\\');
}

/* ---- The header ---- */

/* Takes what lies between the bar that `line` starts with and the next. */
static bool take_header_cell(struct text *line, struct text *cell)
{
    const char *bar = line->length ? memchr(line->bytes + 1, '|', line->length - 1) : NULL;
    if (!bar)
        return false;
    *cell = farout_text_trim((struct text){line->bytes + 1, (size_t)(bar - line->bytes) - 1});
    *line = (struct text){bar, line->length - (size_t)(bar - line->bytes)};
    return true;
}

/* Old files pad their names and types with dashes. */
static struct text without_dashes(struct text cell)
{
    for (; starts_with(cell, '-'); cell.length--)
        cell.bytes++;
    while (cell.length && cell.bytes[cell.length - 1] == '-')
        cell.length--;
    return farout_text_trim(cell);
}

/* A type may be shortened to any start of its name. Gives VALUE_OTHER for one that is unknown. */
static enum value_type parse_type(struct text cell)
{
    static const struct {
        const char *name;
        enum value_type type;
    } types[] = {
        {"integer", VALUE_INT64}, {"long", VALUE_INT64},   {"double", VALUE_FLOAT64},
        {"float", VALUE_FLOAT64}, {"real", VALUE_FLOAT64}, {"character", VALUE_TEXT},
        {"date", VALUE_TEXT},
    };
    cell = without_dashes(cell);
    for (size_t i = 0; i < COUNT_OF(types) && cell.length; i++)
        if (cell.length <= strlen(types[i].name) &&
            !strncasecmp(cell.bytes, types[i].name, cell.length))
            return types[i].type;
    return VALUE_OTHER;
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static farout_status read_names(struct ipac *self, struct text line, farout_error *error)
{
    struct pool *pool = &self->base.schema.pool;
    struct text cell;
    for (struct text rest = line; take_header_cell(&rest, &cell);) {
        const char *name = farout_pool_copy(pool, without_dashes(cell), error);
        if (!name)
            return FAROUT_ERROR_MEMORY;
        FAROUT_TRY(farout_schema_add(&self->base.schema, name, VALUE_FLOAT64, error));
    }
    FAROUT_TRY(POOL_TAKE(pool, self->bars, self->base.schema.count, error));
    FAROUT_TRY(POOL_TAKE(pool, self->nulls, self->base.schema.count, error));
    FAROUT_TRY(POOL_TAKE(pool, self->cells, self->base.schema.count, error));
    for (size_t i = 1, position = 0, column = 0; i < line.length; i++) {
        position += !continues_character(line.bytes[i]);
        if (line.bytes[i] == '|')
            self->bars[column++] = position;
    }
    return FAROUT_OK;
}

static farout_status read_header_line(struct ipac *self, enum header_line kind, struct text line,
                                      farout_error *error)
{
    if (kind == HEADER_LINES)
        return FAIL_AT_LINE(&self->base, error, "an IPAC table has at most %d header lines",
                            HEADER_LINES);
    if (line.length < 2 || line.bytes[line.length - 1] != '|')
        return FAIL_AT_LINE(&self->base, error, "the header line does not end in a bar");
    if (kind == NAMES)
        return read_names(self, line, error);

    size_t count = 0;
    for (struct text cell; take_header_cell(&line, &cell); count++) {
        if (count >= self->base.schema.count)
            continue;
        if (kind == TYPES &&
            (self->base.schema.columns[count].type = parse_type(cell)) == VALUE_OTHER)
            return FAIL_AT_LINE(&self->base, error, "'%s' is not an IPAC type",
                                farout_excerpt(cell).text);
        if (kind == NULLS &&
            !(self->nulls[count] = farout_pool_copy(&self->base.schema.pool, cell, error)))
            return FAROUT_ERROR_MEMORY;
    }
    if (count != self->base.schema.count)
        return FAIL_AT_LINE(&self->base, error,
                            "the header line has %zu columns, and the names %zu", count,
                            self->base.schema.count);
    return FAROUT_OK;
}

/* ---- Rows ---- */

static bool is_blank_at(struct text line, size_t offset)
{
    return offset >= line.length || line.bytes[offset] == ' ';
}

/* Cuts the line at the bars, counting UTF-8 characters or else bytes. Nothing should stand under a
 * bar; what does goes with the value it touches. Returns the first column that runs into the next,
 * or the number of columns. */
static size_t cut_cells(struct ipac *self, struct text line, bool by_character)
{
    size_t last = self->base.schema.count - 1;
    size_t start = 0, offset = 0, position = 0;
    for (size_t i = 0; i < last; i++) {
        if (!by_character)
            offset = min_size(self->bars[i], line.length);
        for (; by_character && position < self->bars[i] && offset < line.length; position++)
            while (++offset < line.length && continues_character(line.bytes[offset]))
                continue;
        size_t end = offset;
        if (!is_blank_at(line, offset) && !is_blank_at(line, offset - 1)) {
            if (!is_blank_at(line, offset + 1))
                return i;
            end++;
        }
        self->cells[i] = farout_text_trim((struct text){line.bytes + start, end - start});
        start = end;
    }
    self->cells[last] = farout_text_trim((struct text){line.bytes + start, line.length - start});
    return last + 1;
}

static bool is_ascii(struct text line)
{
    char bits = 0;
    for (size_t i = 0; i < line.length; i++)
        bits = (char)(bits | line.bytes[i]);
    return !(bits & 0x80);
}

static size_t split_row(struct ipac *self, struct text line)
{
    size_t count = self->base.schema.count;
    return !is_ascii(line) && cut_cells(self, line, true) == count ? count
                                                                   : cut_cells(self, line, false);
}

static farout_status add_row(struct ipac *self, struct text line, farout_error *error)
{
    size_t count = self->base.schema.count;
    bool is_short = line.length < self->bars[count - 1];
    if (is_short && !self->base.lines.terminated && !self->has_short_rows)
        return FAIL_AT_LINE(&self->base, error,
                            "the file ends within a row, after %zu of %zu characters", line.length,
                            self->bars[count - 1]);
    self->has_short_rows |= is_short;
    if (memchr(line.bytes, '\t', line.length))
        return FAIL_AT_LINE(&self->base, error,
                            "the row has a tab, so its columns are unclear; use blanks");
    size_t overrun = split_row(self, line);
    if (overrun < count) {
        const char *name = self->base.schema.columns[overrun].name;
        return FAIL_AT_LINE(&self->base, error,
                            "the value of column %s runs past its bar in the header",
                            name ? name : "without a name");
    }

    for (size_t i = 0; i < count; i++) {
        if (self->nulls[i] && text_is(self->cells[i], self->nulls[i]))
            farout_builder_put_missing(&self->base.builder, i);
        else
            FAROUT_TRY(farout_builder_parse(&self->base.builder, i, self->cells[i],
                                            self->base.lines.number, error));
    }
    self->base.builder.rows++;
    return FAROUT_OK;
}

/* With no line of types, a column is text if its first rows hold more words than numbers. */
static farout_status guess_types(struct ipac *self, farout_error *error)
{
    struct text sample;
    int *lead; /* of words over numbers */
    FAROUT_TRY(POOL_TAKE(&self->base.schema.pool, lead, self->base.schema.count, error));
    FAROUT_TRY(farout_stream_peek(self->base.lines.stream, SAMPLE_BYTES, &sample.bytes,
                                  &sample.length, error));
    while (sample.length) {
        struct text line = farout_line_take(&sample);
        if (is_ignored(line) || split_row(self, line) < self->base.schema.count)
            continue;
        for (size_t i = 0; i < self->base.schema.count; i++) {
            enum cell_kind kind = farout_cell_parse(self->cells[i], NOTATION_PLAIN, &(double){0});
            lead[i] += (kind == CELL_WORD) - (kind == CELL_NUMBER);
        }
    }
    for (size_t i = 0; i < self->base.schema.count; i++)
        self->base.schema.columns[i].type = lead[i] > 0 ? VALUE_TEXT : VALUE_FLOAT64;
    return FAROUT_OK;
}

/* ---- The format ---- */

static farout_status read_header(struct line_reader *base, farout_error *error)
{
    struct ipac *self = (struct ipac *)base;
    enum header_line kind = NAMES;
    for (size_t bytes = 0;;) {
        struct text line;
        FAROUT_TRY(farout_lines_next(&base->lines, &line, error));
        if (!line.bytes || (!is_ignored(line) && !starts_with(line, '|')))
            break;
        if ((bytes += line.length + 1) > MAX_HEADER_BYTES)
            return FAIL_AT_LINE(base, error, "the header is longer than the limit of %zu MiB",
                                MAX_HEADER_BYTES / MIB);
        if (!is_ignored(line))
            FAROUT_TRY(read_header_line(self, kind++, farout_text_trim(line), error));
    }
    if (kind == NAMES)
        return FAIL_AT_LINE(base, error, "an IPAC table needs a line of names, as in |ra|dec|");
    farout_lines_return(&base->lines);
    base->reader.guessed = kind == TYPES;
    return base->reader.guessed ? guess_types(self, error) : FAROUT_OK;
}

static farout_status take_line(struct line_reader *base, struct text line, farout_error *error)
{
    if (starts_with(line, '|'))
        return FAIL_AT_LINE(base, error,
                            "a second header begins; give each table as a file of its own");
    bool is_row = farout_text_trim(line).length && !starts_with(line, '\\');
    return is_row ? add_row((struct ipac *)base, line, error) : FAROUT_OK;
}

static farout_status open_ipac(struct stream *stream, struct job *job, struct reader **reader,
                               farout_error *error)
{
    static const struct line_format format = {sizeof(struct ipac), read_header, take_line, NULL};
    return farout_line_reader_open(&format, stream, job, reader, error);
}

/* \N at the start of a line is a database's null, not a keyword. */
static bool is_keyword_line(struct text line)
{
    return starts_with(line, '\\') &&
           !(line.length >= 2 && line.bytes[1] == 'N' &&
             (line.length == 2 || !isalnum((unsigned char)line.bytes[2])));
}

static bool ends_in_bar(struct text line)
{
    line = farout_text_trim(line);
    return line.length > 1 && line.bytes[line.length - 1] == '|';
}

/* Whether it has a type for each name, as far as it goes if it was `cut` short. */
static bool is_type_line(struct text line, struct text names, bool cut)
{
    if (!cut && !ends_in_bar(line))
        return false;
    struct text type, name;
    while (take_header_cell(&line, &type))
        if (!take_header_cell(&names, &name) || parse_type(type) == VALUE_OTHER)
            return false;
    return cut || !take_header_cell(&names, &name);
}

/* Delimited text starts with a bar too if its first cell is empty, and may end in one. But then it
 * has bars in every row, and no line of types. */
static bool is_ipac(const char *head, size_t size)
{
    char plain[FORMAT_HEAD_BYTES];
    struct text rest = farout_plain_head(head, size, plain);
    bool has_keywords = is_keyword_line(rest);
    struct text line = farout_line_take(&rest);
    while (rest.length && (is_keyword_line(line) || !farout_text_trim(line).length))
        line = farout_line_take(&rest);
    if (has_keywords)
        return starts_with(line, '|') || (rest.length == 0 && size == FORMAT_HEAD_BYTES);
    if (!starts_with(line, '|'))
        return false;
    if (rest.length == 0) /* too wide to see more than that the names are padded */
        return size == FORMAT_HEAD_BYTES && memmem(line.bytes, line.length, "|  ", 3);
    if (!ends_in_bar(line))
        return false;

    struct text names = line;
    line = farout_line_take(&rest);
    if (starts_with(line, '|'))
        return is_type_line(line, names, rest.length == 0 && size == FORMAT_HEAD_BYTES);
    return line.length && !starts_with(line, '#') && !memchr(line.bytes, '|', line.length);
}

const struct format farout_ipac_format = {"ipac", is_ipac, open_ipac, NULL};
