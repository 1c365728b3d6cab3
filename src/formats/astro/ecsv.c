/* ECSV: delimited text under a header that declares its columns. The reader of delimited text does
 * the rows; this one expands the cells that hold a vector, written as [1.5,2,null]. */
#include "base/numbers.h"
#include "base/text/number.h"
#include "base/text/utf8.h"
#include "formats/astro/ecsv_header.h"
#include "formats/batch_builder.h"
#include "formats/csv/delimited.h"
#include "formats/lines.h"
#include "formats/masks.h"
#include "formats/registry.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* One column as the file has it. */
struct file_column {
    size_t first;  /* of the columns that it gives */
    size_t length; /* of its vector, or 0 */
};

struct ecsv {
    struct reader reader;
    struct reader *rows;
    struct schema schema, declared; /* after and before the vectors are expanded */
    struct file_column *file_columns;

    const uint8_t *wanted;
    uint8_t *declared_wanted;
    struct cells *cells;
    struct pool elements; /* of the current batch's vectors */
    int64_t first_row;
};

/* ---- The header ---- */

/* Besides blank lines and remarks, this leaves out the directive and the mark that start the
 * document. What remains is YAML however far it is indented. */
static bool is_yaml(struct text line)
{
    if (line.length < 2 || line.bytes[1] == '#')
        return false;
    struct text rest = farout_text_trim((struct text){line.bytes + 1, line.length - 1});
    bool is_at_margin = rest.bytes <= line.bytes + strlen("# ");
    return !(is_at_margin && text_is(rest, "---")) &&
           !text_is(farout_token_take(&rest, " "), "%ECSV");
}

/* Stops at the line of names, and gives it. Lines that are not YAML stay as empty ones, so that
 * line numbers hold. */
static farout_status gather_yaml(struct lines *lines, struct budget *budget, struct buffer *yaml,
                                 struct text *names, farout_error *error)
{
    for (;;) {
        struct text line;
        FAROUT_TRY(farout_lines_next(lines, &line, error));
        struct text content = farout_text_trim(line);
        *names = line.bytes ? content : text_of("");
        if (!line.bytes || (content.length && *content.bytes != '#'))
            break;
        if (is_yaml(content))
            FAROUT_TRY(
                farout_buffer_append(yaml, budget, content.bytes + 1, content.length - 1, error));
        FAROUT_TRY(farout_buffer_append(yaml, budget, "\n", 1, error));
        if (yaml->length > MAX_HEADER_BYTES)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                               "%s: the header is longer than the limit of %zu MiB",
                               farout_stream_name(lines->stream), MAX_HEADER_BYTES / MIB);
    }
    return FAROUT_OK;
}

/* Complex numbers and unknown types are VALUE_OTHER. */
static enum value_type parse_type(struct text name)
{
    static const struct {
        const char *name;
        enum value_type type;
    } aliases[] = {
        {"float16", VALUE_FLOAT32}, {"float128", VALUE_FLOAT64}, {"float", VALUE_FLOAT64},
        {"int", VALUE_INT64},       {"string", VALUE_TEXT},      {"str", VALUE_TEXT},
        {"object", VALUE_TEXT},
    };
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (text_is(name, aliases[i].name))
            return aliases[i].type;
    for (enum value_type type = VALUE_BOOL; is_numeric(type); type++)
        if (text_is(name, farout_value_type_name(type)))
            return type;
    return strncmp(name.bytes, "datetime", strlen("datetime")) == 0 ? VALUE_TEXT : VALUE_OTHER;
}

/* The number of elements of a subtype such as float64[2,3], or 0 unless they are numbers and their
 * number is fixed. */
static size_t parse_subtype(const char *subtype, enum value_type *type)
{
    const char *at = strchr(subtype, '[');
    if (!at || !is_numeric(*type = parse_type((struct text){subtype, (size_t)(at - subtype)})))
        return 0;
    size_t length = 1;
    do {
        char *end;
        if (__builtin_mul_overflow(length, strtoul(at + 1, &end, 10), &length))
            length = SIZE_MAX;
        at = end + strspn(end, " ");
    } while (*at == ',');
    return *at == ']' ? length : 0;
}

static farout_status declare(struct ecsv *self, const struct ecsv_header *header,
                             farout_error *error)
{
    const char *file = self->schema.file;
    if (header->count == 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s: the ECSV header declares no columns",
                           file);
    if (header->delimiter && strlen(header->delimiter) != 1)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s: the ECSV header's delimiter is not one character", file);
    FAROUT_TRY(POOL_TAKE(&self->schema.pool, self->file_columns, header->count, error));
    for (size_t i = 0; i < header->count; i++) {
        const struct ecsv_column *column = &header->columns[i];
        if (!column->name || !column->datatype)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                               "%s: column %zu of the ECSV header lacks a name or a datatype", file,
                               i);
        enum value_type type = parse_type(text_of(column->datatype));
        enum value_type element = type;
        size_t length =
            column->subtype && type == VALUE_TEXT ? parse_subtype(column->subtype, &element) : 0;
        self->file_columns[i] = (struct file_column){self->schema.count, length};
        FAROUT_TRY(farout_schema_add(&self->declared, column->name, type, error));
        if (length)
            FAROUT_TRY(
                farout_schema_add_vector(&self->schema, column->name, length, element, error));
        else
            FAROUT_TRY(farout_schema_add(&self->schema, column->name, type, error));
    }
    return FAROUT_OK;
}

/* Whether the line holds the declared names, quotes and separators aside. */
static bool repeats_names(struct text line, const struct ecsv_header *header, char delimiter)
{
    const char separators[] = {' ', '\t', '"', delimiter, '\0'};
    for (size_t i = 0; i < header->count; i++) {
        struct text name = text_of(header->columns[i].name);
        for (struct text word; (word = farout_token_take(&name, separators)).length;) {
            struct text found = farout_token_take(&line, separators);
            if (found.length != word.length || memcmp(found.bytes, word.bytes, word.length) != 0)
                return false;
        }
    }
    return farout_token_take(&line, separators).length == 0;
}

static farout_status read_header(struct ecsv *self, struct stream *stream,
                                 struct declared_text *text, farout_error *error)
{
    struct lines lines = {.stream = stream};
    struct buffer yaml = {0};
    struct pool strings = {.budget = self->schema.pool.budget};
    struct ecsv_header header = {0};
    struct text names;
    farout_status status = gather_yaml(&lines, strings.budget, &yaml, &names, error);
    if (status == FAROUT_OK)
        status = farout_ecsv_header_parse((struct text){yaml.bytes, yaml.length}, self->schema.file,
                                          &strings, &header, error);
    if (status == FAROUT_OK)
        status = declare(self, &header, error);
    *text = (struct declared_text){
        .columns = self->declared.columns,
        .column_count = self->declared.count,
        .delimiter = (char)(header.delimiter ? *header.delimiter : ' '),
        .first_line = lines.number + 1,
    };
    if (status == FAROUT_OK && !repeats_names(names, &header, text->delimiter))
        status = FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                             "%s, line %" PRId64 ": expected the names that the ECSV header "
                             "declares, with '%c' between them, but found '%s'",
                             self->schema.file, lines.number, text->delimiter,
                             farout_excerpt(names).text);
    farout_stream_skip(stream, lines.next);
    farout_release(yaml.bytes);
    farout_release(header.columns);
    farout_pool_clear(&strings);
    return status;
}

/* ---- Vectors ---- */

/* An empty cell is a vector of missing values. `texts` may be NULL. */
static bool parse_vector(struct text cell, size_t length, enum value_type type, double *values,
                         struct text *texts, size_t step)
{
    bool is_missing = farout_cell_parse(cell, NOTATION_PLAIN, values) == CELL_MISSING;
    for (size_t i = 0; i < length; i++) {
        struct text element = is_missing ? text_of("") : farout_token_take(&cell, "[], ");
        if ((!is_missing && !element.length) ||
            !farout_declared_parse(element, type, &values[i * step]))
            return false;
        if (texts)
            texts[i * step] = isnan(values[i * step]) ? text_of("") : element;
    }
    return is_missing || !farout_token_take(&cell, "[], ").length;
}

static farout_status expand(struct ecsv *self, size_t column, const struct batch *batch,
                            farout_error *error)
{
    struct file_column vector = self->file_columns[column];
    enum value_type type = self->schema.columns[vector.first].type;
    double *values;
    struct text *texts = NULL;
    FAROUT_TRY(POOL_TAKE(&self->elements, values, vector.length * batch->rows, error));
    for (size_t i = 0; i < vector.length && !texts; i++)
        if (self->wanted[vector.first + i] & WANT_TEXTS)
            FAROUT_TRY(POOL_TAKE(&self->elements, texts, vector.length * batch->rows, error));

    for (size_t row = 0; row < batch->rows; row++) {
        struct text cell = batch->columns[column].texts[row];
        const char *name = self->declared.columns[column].name;
        if (!parse_vector(cell, vector.length, type, values + row, texts ? texts + row : NULL,
                          batch->rows))
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                               "%s, row %" PRId64 ", column %s: '%s' is not %zu values of type %s",
                               self->schema.file, self->first_row + (int64_t)row,
                               name ? name : "without a name", farout_excerpt(cell).text,
                               vector.length, farout_value_type_name(type));
    }
    for (size_t i = 0; i < vector.length; i++)
        self->cells[vector.first + i] = (struct cells){
            .numbers = {values + i * batch->rows, sizeof *values, VALUE_FLOAT64, false},
            .texts = texts ? texts + i * batch->rows : NULL,
        };
    return FAROUT_OK;
}

/* ---- The reader ---- */

static farout_status start_expanding(struct reader *reader, const uint8_t *wanted, size_t *lanes,
                                     farout_error *error)
{
    struct ecsv *self = (struct ecsv *)reader;
    *lanes = 1;
    self->wanted = wanted;
    FAROUT_TRY(POOL_TAKE(&self->schema.pool, self->cells, self->schema.count, error));
    FAROUT_TRY(POOL_TAKE(&self->schema.pool, self->declared_wanted, self->declared.count, error));
    for (size_t i = 0; i < self->declared.count; i++) {
        struct file_column column = self->file_columns[i];
        if (column.length)
            self->declared_wanted[i] =
                any_wanted(wanted + column.first, column.length) ? WANT_TEXTS : 0;
        else
            self->declared_wanted[i] = wanted[column.first];
    }
    return self->rows->methods->start(self->rows, self->declared_wanted, &(size_t){1}, error);
}

static farout_status read_expanding(struct reader *reader, size_t lane, struct batch *batch,
                                    farout_error *error)
{
    (void)lane;
    struct ecsv *self = (struct ecsv *)reader;
    farout_pool_clear(&self->elements);
    FAROUT_TRY(farout_next_batch(self->rows, batch, error));
    for (size_t i = 0; batch->rows && i < self->declared.count; i++) {
        if (self->declared_wanted[i] && self->file_columns[i].length)
            FAROUT_TRY(expand(self, i, batch, error));
        else if (self->declared_wanted[i])
            self->cells[self->file_columns[i].first] = batch->columns[i];
    }
    self->first_row += (int64_t)batch->rows;
    batch->columns = self->cells;
    return FAROUT_OK;
}

/* Without vectors the rows pass straight through, on as many lanes as their reader takes. */

static farout_status start_plain(struct reader *reader, const uint8_t *wanted, size_t *lanes,
                                 farout_error *error)
{
    struct reader *rows = ((struct ecsv *)reader)->rows;
    return rows->methods->start(rows, wanted, lanes, error);
}

static farout_status claim_plain(struct reader *reader, size_t lane, bool *found,
                                 farout_error *error)
{
    struct reader *rows = ((struct ecsv *)reader)->rows;
    return rows->methods->claim(rows, lane, found, error);
}

static farout_status read_plain(struct reader *reader, size_t lane, struct batch *batch,
                                farout_error *error)
{
    struct reader *rows = ((struct ecsv *)reader)->rows;
    return rows->methods->read(rows, lane, batch, error);
}

static void close_reader(struct reader *reader)
{
    struct ecsv *self = (struct ecsv *)reader;
    if (self->rows)
        self->rows->methods->close(self->rows);
    farout_pool_clear(&self->elements);
    farout_schema_end(&self->declared);
    farout_schema_end(&self->schema);
    free(self);
}

farout_status farout_ecsv_open(struct stream *stream, struct job *job, struct reader **reader,
                               farout_error *error)
{
    static const struct reader_methods plain = {start_plain, claim_plain, read_plain, close_reader};
    static const struct reader_methods expanding = {start_expanding, NULL, read_expanding,
                                                    close_reader};
    const char *file = farout_stream_name(stream);
    struct ecsv *self = malloc(sizeof *self);
    if (!self)
        return FAROUT_FAIL_MEMORY(error);
    *self = (struct ecsv){
        .reader = {.methods = &plain, .rows = -1},
        .schema = farout_schema_start(file, job->budget),
        .declared = farout_schema_start(file, job->budget),
        .elements = {.budget = job->budget},
    };
    *reader = &self->reader;

    struct declared_text text;
    FAROUT_TRY(farout_stream_decode_text(stream, error));
    FAROUT_TRY(read_header(self, stream, &text, error));
    FAROUT_TRY(farout_delimited_open_declared(stream, job, &text, &self->rows, error));
    self->reader.columns = self->schema.columns;
    self->reader.column_count = self->schema.count;
    for (size_t i = 0; i < self->declared.count; i++)
        if (self->file_columns[i].length)
            self->reader.methods = &expanding;
    return farout_masks_apply(file, job, reader, error);
}
