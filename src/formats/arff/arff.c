/* Weka's ARFF: a header of @attribute lines, and after @data a row on each line. A row lists all
 * its values, or within braces the numbers and values of those that are not zero. */
#include "base/numbers.h"
#include "base/text/number.h"
#include "base/text/utf8.h"
#include "formats/arff/arff_line.h"
#include "formats/line_reader.h"
#include "formats/registry.h"

#define WORD_ENDS " \t{["

struct arff {
    struct line_reader base;
    struct buffer unquoted; /* for the current line's quoted values */

    struct text *zeros; /* for each column, the value that a sparse row leaves out */
    size_t zero_capacity;
    struct text *cells; /* of the current row; empty for a gap */
};

/* Gives the line room for its quoted values. */
static farout_status prepare_line(struct arff *self, struct arff_line *line, farout_error *error)
{
    FAROUT_TRY(farout_buffer_extend(&self->unquoted, self->base.job->budget, line->rest.length + 1,
                                    error));
    line->unquoted = self->unquoted.bytes;
    return FAROUT_OK;
}

static struct text take_word(struct arff_line *line)
{
    return farout_arff_take_value(line, WORD_ENDS).text;
}

/* ---- The header ---- */

/* Takes an attribute's type, and gives the value that a sparse row leaves out. For a nominal
 * attribute that is its first label. */
static bool take_type(struct arff_line *line, enum value_type *type, struct text *zero)
{
    static const struct {
        const char *name;
        enum value_type type;
    } types[] = {
        {"numeric", VALUE_FLOAT64}, {"real", VALUE_FLOAT64}, {"integer", VALUE_FLOAT64},
        {"string", VALUE_TEXT},     {"date", VALUE_TEXT},    {"relational", VALUE_OTHER},
    };
    *type = VALUE_TEXT;
    if (farout_arff_take_mark(line, '{')) {
        *zero = farout_arff_take_value(line, ",}").text;
        return true;
    }
    struct text name = take_word(line);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (farout_text_is_any_case(name, types[i].name)) {
            *type = types[i].type;
            *zero = text_of(is_numeric(*type) ? "0" : "");
            return true;
        }
    }
    return false;
}

static farout_status add_column(struct arff *self, struct text name, enum value_type type,
                                struct text zero, farout_error *error)
{
    struct schema *schema = &self->base.schema;
    name.bytes = farout_pool_copy(&schema->pool, name, error);
    zero.bytes = farout_pool_copy(&schema->pool, zero, error);
    if (!name.bytes || !zero.bytes)
        return FAROUT_ERROR_MEMORY;
    FAROUT_TRY(farout_schema_add(schema, name.bytes, type, error));
    struct text *zeros = farout_grow(self->base.job->budget, self->zeros, &self->zero_capacity,
                                     schema->count, sizeof *zeros, error);
    if (!zeros)
        return FAROUT_ERROR_MEMORY;
    self->zeros = zeros;
    zeros[schema->count - 1] = zero;
    return FAROUT_OK;
}

/* `depth` counts the relational attributes around this one. Their inner ones are no columns. */
static farout_status read_attribute(struct arff *self, struct arff_line *line, size_t *depth,
                                    farout_error *error)
{
    struct text whole = farout_text_trim(line->rest),
                name = farout_arff_take_value(line, " \t{").text;
    struct text zero;
    enum value_type type;
    if (!take_type(line, &type, &zero))
        return FAIL_AT_LINE(
            &self->base, error,
            "'%s' is not an attribute's name and type; a name with blanks needs quotes",
            farout_excerpt(whole).text);
    if (*depth == 0)
        FAROUT_TRY(add_column(self, name, type, zero, error));
    *depth += type == VALUE_OTHER;
    return FAROUT_OK;
}

static farout_status read_header(struct line_reader *base, farout_error *error)
{
    struct arff *self = (struct arff *)base;
    for (size_t depth = 0;;) {
        struct arff_line line = {0};
        FAROUT_TRY(farout_lines_next(&base->lines, &line.rest, error));
        if (!line.rest.bytes)
            return FAIL_AT_LINE(base, error, "the ARFF header ends without @data");
        if (farout_arff_at_end(&line))
            continue;
        FAROUT_TRY(prepare_line(self, &line, error));
        if (farout_stream_offset(base->lines.stream) > (int64_t)MAX_HEADER_BYTES)
            return FAIL_AT_LINE(base, error, "the header is longer than the limit of %zu MiB",
                                MAX_HEADER_BYTES / MIB);
        struct text whole = line.rest, keyword = take_word(&line);
        if (*whole.bytes != '@')
            return FAIL_AT_LINE(base, error, "expected ARFF's @attribute or @data, but found '%s'",
                                farout_excerpt(whole).text);
        if (farout_text_is_any_case(keyword, "@data"))
            break;
        if (farout_text_is_any_case(keyword, "@attribute"))
            FAROUT_TRY(read_attribute(self, &line, &depth, error));
        depth -= depth && farout_text_is_any_case(keyword, "@end");
    }
    FAROUT_TRY(POOL_TAKE(&base->schema.pool, self->cells, base->schema.count, error));
    return farout_check_column_count(base->schema.file, base->schema.count, error);
}

/* ---- Rows ---- */

static struct text take_cell(struct arff_line *line, const char *ends)
{
    struct arff_value value = farout_arff_take_value(line, ends);
    return !value.is_quoted && text_is(value.text, "?") ? text_of("") : value.text;
}

/* A row may end in its weight, as in {5}, which plays no part here. */
static bool at_end_of_row(struct arff_line *line)
{
    struct arff_line rest = *line;
    farout_arff_take_mark(&rest, ',');
    if (!farout_arff_take_mark(&rest, '{'))
        return farout_arff_at_end(line);
    farout_token_take(&rest.rest, "}");
    return farout_arff_take_mark(&rest, '}') && farout_arff_at_end(&rest);
}

/* Returns how many values the line has. */
static size_t split_dense(struct arff *self, struct arff_line *line, const char *ends)
{
    size_t count = 0;
    do {
        struct text cell = take_cell(line, ends);
        if (count < self->base.schema.count)
            self->cells[count] = cell;
        count++;
        if (count >= self->base.schema.count && at_end_of_row(line))
            break;
    } while (farout_arff_take_mark(line, ',') || !farout_arff_at_end(line));
    return count;
}

/* Weka splits values at blanks as well as at commas. Other writers leave a value with blanks
 * unquoted, so commas alone are tried first. */
static farout_status read_dense(struct arff *self, struct arff_line *line, farout_error *error)
{
    struct arff_line again = *line;
    size_t count = split_dense(self, line, ",");
    if (count < self->base.schema.count &&
        split_dense(self, &again, ", \t") == self->base.schema.count) {
        *line = again;
        return FAROUT_OK;
    }
    if (count != self->base.schema.count && !line->is_unclosed)
        return FAIL_AT_LINE(&self->base, error,
                            "the row has %zu values, but the header has %zu attributes", count,
                            self->base.schema.count);
    return FAROUT_OK;
}

static farout_status read_sparse(struct arff *self, struct arff_line *line, farout_error *error)
{
    size_t count = self->base.schema.count;
    memcpy(self->cells, self->zeros, count * sizeof *self->cells);
    while (!farout_arff_take_mark(line, '}')) {
        if (farout_arff_at_end(line))
            return FAIL_AT_LINE(&self->base, error,
                                "the sparse row ends without its closing brace");
        struct text index = farout_arff_take_value(line, " \t,}").text;
        __int128_t column;
        if (!farout_whole_parse(index, &column) || column < 0 || column >= (__int128_t)count)
            return FAIL_AT_LINE(&self->base, error,
                                "'%s' is not the number of an attribute, from 0 to %zu",
                                farout_excerpt(index).text, count - 1);
        self->cells[(size_t)column] = take_cell(line, ",}");
        farout_arff_take_mark(line, ',');
    }
    if (!at_end_of_row(line))
        return FAIL_AT_LINE(&self->base, error, "'%s' follows the sparse row",
                            farout_excerpt(line->rest).text);
    return FAROUT_OK;
}

static farout_status take_line(struct line_reader *base, struct text text, farout_error *error)
{
    struct arff *self = (struct arff *)base;
    struct arff_line line = {.rest = text};
    if (farout_arff_at_end(&line))
        return FAROUT_OK;
    FAROUT_TRY(prepare_line(self, &line, error));
    FAROUT_TRY(farout_arff_take_mark(&line, '{') ? read_sparse(self, &line, error)
                                                 : read_dense(self, &line, error));
    if (line.is_unclosed)
        return FAIL_AT_LINE(base, error, "a quote is not closed; write one within a value as \\'");
    for (size_t i = 0; i < base->schema.count; i++)
        FAROUT_TRY(
            farout_builder_parse(&base->builder, i, self->cells[i], base->lines.number, error));
    base->builder.rows++;
    return FAROUT_OK;
}

/* ---- The format ---- */

static void release(struct line_reader *base)
{
    struct arff *self = (struct arff *)base;
    farout_release(self->unquoted.bytes);
    farout_release(self->zeros);
}

static farout_status open_arff(struct stream *stream, struct job *job, struct reader **reader,
                               farout_error *error)
{
    static const struct line_format format = {sizeof(struct arff), read_header, take_line, release};
    return farout_line_reader_open(&format, stream, job, reader, error);
}

/* The comments at the top often describe the data at length, and may fill the whole head. */
static bool is_arff(const char *head, size_t size)
{
    char plain[FORMAT_HEAD_BYTES];
    struct text rest = farout_plain_head(head, size, plain);
    if (text_is((struct text){rest.bytes, min_size(rest.length, 3)}, "%%M")) /* Matrix Market */
        return false;
    for (size_t comments = 0; rest.length; comments++) {
        struct text line = farout_text_trim(farout_line_take(&rest));
        if (comments > 1 && rest.length == 0 && size >= FORMAT_HEAD_BYTES)
            return line.length == 0 || strchr("%@", *line.bytes);
        if (line.length && *line.bytes != '%')
            return farout_text_is_any_case(farout_token_take(&line, " \t'\""), "@relation");
    }
    return false;
}

const struct format farout_arff_format = {"arff", is_arff, open_arff, NULL};
