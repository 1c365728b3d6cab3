/* Follows the XML elements of a VOTable, as expat reports them, to one table's fields and rows. The
 * parser is suspended where the rows begin and whenever a batch is full. */
#include "formats/astro/votable_xml.h"

#include "base/numbers.h"
#include "base/text/number.h"
#include "job/settings/format.h"

#include <inttypes.h>

enum { CHUNK_BYTES = 16 * 1024, MAX_DEPTH = 256 };

static int64_t line_of(const struct votable *self)
{
    return (int64_t)XML_GetCurrentLineNumber(self->parser);
}

#define FAIL_AT(self, format, ...)                                                                 \
    FAROUT_FAIL((self)->error, FAROUT_ERROR_DATA, "%s, line %" PRId64 ": " format,                 \
                (self)->schema.file, line_of(self), __VA_ARGS__)

static const char *attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (strcmp(*attributes, name) == 0)
            return attributes[1];
    return NULL;
}

static const char *name_or_id(const char **attributes)
{
    const char *name = attribute(attributes, "name");
    return name && *name ? name : attribute(attributes, "ID");
}

/* Whatever its namespace's prefix. */
static bool is_element(const char *element, const char *name)
{
    const char *colon = strchr(element, ':');
    return strcmp(colon ? colon + 1 : element, name) == 0;
}

/* ---- Tables and fields ---- */

static struct dataset current_table(const struct votable *self)
{
    return (struct dataset){.name = self->table_name, .index = self->table_count - 1, .rows = -1};
}

static void enter_table(struct votable *self, const char **attributes)
{
    const char *name = name_or_id(attributes);
    const char *id = attribute(attributes, "ID");
    const char *choice = self->job->format->dataset;
    snprintf(self->table_name, sizeof self->table_name, "%s", name ? name : "");
    self->table_count++;
    struct dataset table = current_table(self);
    if (self->place == BEFORE && (!choice || farout_dataset_is(&table, true, text_of(choice)) ||
                                  (id && strcmp(id, choice) == 0))) {
        self->place = IN_TABLE;
        self->field_count = 0;
        farout_schema_end(&self->schema);
    }
}

static farout_status enter_field(struct votable *self, const char **attributes)
{
    struct votable_field *fields =
        farout_grow(self->job->budget, self->fields, &self->field_capacity, self->field_count + 1,
                    sizeof *fields, self->error);
    if (!fields)
        return FAROUT_ERROR_MEMORY;
    self->fields = fields;
    self->place = IN_FIELD;
    return farout_votable_field_declare(
        &fields[self->field_count++], name_or_id(attributes), attribute(attributes, "datatype"),
        attribute(attributes, "arraysize"), &self->schema, self->error);
}

static farout_status add_named_values(struct votable *self, const char *id, const char *null)
{
    struct pool *pool = &self->tables.names;
    struct named_values *added;
    FAROUT_TRY(POOL_TAKE(pool, added, 1, self->error));
    *added =
        (struct named_values){self->values, farout_pool_copy(pool, text_of(id), self->error),
                              null ? farout_pool_copy(pool, text_of(null), self->error) : NULL};
    self->values = added;
    return added->id && (!null || added->null) ? FAROUT_OK : FAROUT_ERROR_MEMORY;
}

static farout_status enter_values(struct votable *self, const char **attributes)
{
    const char *id = attribute(attributes, "ID"), *ref = attribute(attributes, "ref");
    const char *null = attribute(attributes, "null");
    if (ref && !null) {
        const struct named_values *named = self->values;
        while (named && strcmp(named->id, ref) != 0)
            named = named->earlier;
        if (!named && self->place == IN_FIELD)
            return FAIL_AT(self, "VALUES refers to '%s', which no earlier VALUES has as its ID",
                           ref);
        null = named ? named->null : NULL;
    }
    if (id)
        FAROUT_TRY(add_named_values(self, id, null));
    if (!null || self->place != IN_FIELD)
        return FAROUT_OK;
    return farout_votable_field_set_null(&self->fields[self->field_count - 1], null, &self->schema,
                                         self->error);
}

static farout_status enter_data(struct votable *self, const char *element)
{
    if (is_element(element, "FITS") || is_element(element, "CSV"))
        return FAIL_AT(self, "rows in a %s element are not read; ask for TABLEDATA or BINARY2",
                       element);
    self->binary.has_null_flags = is_element(element, "BINARY2");
    bool is_binary = self->binary.has_null_flags || is_element(element, "BINARY");
    if (!is_binary && !is_element(element, "TABLEDATA"))
        return FAROUT_OK;
    if (self->field_count == 0)
        return FAIL_AT(self, "the table has no %s elements of its own", "FIELD");
    self->place = is_binary ? IN_BINARY : IN_ROWS;
    XML_StopParser(self->parser, XML_TRUE);
    return FAROUT_OK;
}

static farout_status enter_stream(struct votable *self, const char **attributes)
{
    const char *encoding = attribute(attributes, "encoding");
    if (attribute(attributes, "href") || !encoding || strcmp(encoding, "base64") != 0)
        return FAIL_AT(self, "only rows that the file itself holds, in %s, are read", "base64");
    self->place = IN_STREAM;
    return FAROUT_OK;
}

/* A service says in an INFO element that its answer is not whole. */
static farout_status check_info(struct votable *self, const char **attributes)
{
    const char *name = attribute(attributes, "name");
    const char *value = attribute(attributes, "value");
    if (!name || !value || strcmp(name, "QUERY_STATUS") != 0)
        return FAROUT_OK;
    if (strcmp(value, "ERROR") == 0)
        return FAIL_AT(self, "the query that made this file failed: its status is %s", value);
    if (strcmp(value, "OVERFLOW") == 0)
        farout_monitor_notice(self->job->monitor, "%s: the service cut the table at its row limit",
                              self->schema.file);
    return FAROUT_OK;
}

/* ---- Events ---- */

static farout_status enter(struct votable *self, const char *element, const char **attributes)
{
    if (self->depth++ == 0 && !is_element(element, "VOTABLE"))
        return FAIL_AT(self, "this XML is not a VOTable: it starts with <%s>", element);
    if (self->depth > MAX_DEPTH)
        return FAIL_AT(self, "elements are nested deeper than the limit of %d", MAX_DEPTH);

    if (self->place == IN_ROW && is_element(element, "TD")) {
        if (self->cell_count == self->field_count)
            return FAIL_AT(self, "row %" PRId64 " has more than %zu cells", self->rows,
                           self->field_count);
        self->place = IN_CELL;
        self->cell.length = 0;
    } else if (self->place == IN_ROWS && is_element(element, "TR")) {
        self->place = IN_ROW;
        self->cell_count = 0;
    } else if (self->place == IN_BINARY && is_element(element, "STREAM")) {
        return enter_stream(self, attributes);
    } else if (self->place >= IN_ROWS && self->place < AFTER) {
        return FAIL_AT(self, "<%s> does not belong among the rows", element);
    } else if (is_element(element, "TABLE")) {
        enter_table(self, attributes);
    } else if (is_element(element, "DATA")) {
        struct dataset table = current_table(self);
        return farout_datasets_add(&self->tables, &table, self->error);
    } else if (is_element(element, "INFO")) {
        return check_info(self, attributes);
    } else if (is_element(element, "VALUES")) {
        return enter_values(self, attributes);
    } else if (self->place == IN_TABLE) {
        return is_element(element, "FIELD") ? enter_field(self, attributes)
                                            : enter_data(self, element);
    }
    return FAROUT_OK;
}

static bool is_cell_wanted(const struct votable *self)
{
    const struct votable_field *field = &self->fields[self->cell_count];
    return any_wanted(self->builder.wanted + field->first, field->columns);
}

static farout_status leave_cell(struct votable *self)
{
    self->place = IN_ROW;
    if (is_cell_wanted(self))
        FAROUT_TRY(farout_votable_put_text(
            &self->fields[self->cell_count], (struct text){self->cell.bytes, self->cell.length},
            self->schema.file, line_of(self), &self->builder, self->error));
    self->cell_count++;
    return FAROUT_OK;
}

static farout_status leave_row(struct votable *self)
{
    if (self->cell_count < self->field_count)
        return FAIL_AT(self, "row %" PRId64 " has %zu cells, not %zu", self->rows, self->cell_count,
                       self->field_count);
    self->place = IN_ROWS;
    self->rows++;
    self->builder.rows++;
    if (builder_is_full(&self->builder))
        XML_StopParser(self->parser, XML_TRUE);
    return FAROUT_OK;
}

static farout_status leave(struct votable *self, const char *element)
{
    self->depth--;
    if (self->place == IN_CELL)
        return leave_cell(self);
    if (self->place == IN_ROW)
        return leave_row(self);
    if (self->place == IN_STREAM)
        self->place = IN_BINARY;
    else if (self->place == IN_ROWS || self->place == IN_BINARY)
        self->place = AFTER;
    else if (self->place == IN_FIELD && is_element(element, "FIELD"))
        self->place = IN_TABLE;
    else if (self->place == IN_TABLE && is_element(element, "TABLE"))
        self->place = BEFORE; /* it had no data */
    return FAROUT_OK;
}

static farout_status add_text(struct votable *self, struct text text)
{
    if (self->place == IN_STREAM) {
        farout_status status = farout_votable_binary_add(&self->binary, text, self->error);
        return status == FAROUT_ERROR_DATA ? FAIL_AT(self, "the rows are not valid %s", "base64")
                                           : status;
    }
    if (self->place != IN_CELL || !is_cell_wanted(self))
        return FAROUT_OK;
    if (self->cell.length > MAX_LINE_BYTES)
        return FAIL_AT(self, "a cell is longer than the limit of %zu MiB", MAX_LINE_BYTES / MIB);
    return farout_buffer_append(&self->cell, self->job->budget, text.bytes, text.length,
                                self->error);
}

/* A stopped parser may report a few more events, so each handler first looks at the status. */
static void conclude(struct votable *self, farout_status status)
{
    self->pending = 0;
    self->status = status;
    if (status != FAROUT_OK)
        XML_StopParser(self->parser, XML_FALSE);
}

static void on_start(void *context, const char *element, const char **attributes)
{
    struct votable *self = context;
    if (self->status == FAROUT_OK)
        conclude(self, enter(self, element, attributes));
}

static void on_end(void *context, const char *element)
{
    struct votable *self = context;
    if (self->status == FAROUT_OK)
        conclude(self, leave(self, element));
}

static void on_text(void *context, const char *bytes, int length)
{
    struct votable *self = context;
    if (self->status == FAROUT_OK)
        conclude(self, add_text(self, (struct text){bytes, (size_t)length}));
}

static void on_comment(void *context, const char *comment)
{
    struct votable *self = context;
    if (self->depth == 0 && strstr(comment, "astropy.io.votable"))
        self->binary.counts_slices = true;
}

/* Entities could expand without bound, and no VOTable needs them. */
static void on_doctype(void *context, const char *name, const char *system, const char *public,
                       int has_declarations)
{
    (void)name, (void)system, (void)public;
    struct votable *self = context;
    if (has_declarations)
        conclude(self, FAIL_AT(self, "declarations within a %s are not read", "DOCTYPE"));
}

farout_status farout_votable_xml_advance(struct votable *self)
{
    enum XML_Status result;
    if (self->is_suspended) {
        result = XML_ResumeParser(self->parser);
    } else {
        if ((self->pending += CHUNK_BYTES) > MAX_HEADER_BYTES)
            return FAIL_AT(self, "a tag is longer than the limit of %zu MiB",
                           MAX_HEADER_BYTES / MIB);
        void *chunk = XML_GetBuffer(self->parser, CHUNK_BYTES);
        size_t got;
        if (!chunk)
            return FAROUT_FAIL_MEMORY(self->error);
        FAROUT_TRY(farout_stream_read(self->stream, chunk, CHUNK_BYTES, &got, self->error));
        result = XML_ParseBuffer(self->parser, (int)got, got == 0);
    }
    FAROUT_TRY(self->status);
    XML_ParsingStatus state;
    XML_GetParsingStatus(self->parser, &state);
    if (result == XML_STATUS_ERROR && state.finalBuffer && self->depth)
        return FAIL_AT(self, "the file is cut short, after %" PRId64 " rows", self->rows);
    if (result == XML_STATUS_ERROR)
        return FAIL_AT(self, "the XML is malformed: %s",
                       XML_ErrorString(XML_GetErrorCode(self->parser)));
    self->is_suspended = result == XML_STATUS_SUSPENDED;
    self->is_finished = state.finalBuffer && !self->is_suspended;
    return FAROUT_OK;
}

farout_status farout_votable_xml_start(struct votable *self)
{
    farout_error *error = self->error;
    /* An editor that saves with a byte-order mark leaves the declared encoding as it was. */
    struct text head;
    FAROUT_TRY(farout_stream_peek(self->stream, 1, &head.bytes, &head.length, error));
    bool has_mark = head.length && (*head.bytes & 0x80);
    FAROUT_TRY(farout_stream_decode_text(self->stream, error));
    FAROUT_TRY(
        farout_stream_peek(self->stream, FORMAT_HEAD_BYTES, &head.bytes, &head.length, error));
    farout_stream_skip(self->stream, (size_t)(farout_text_trim(head).bytes - head.bytes));

    self->parser = XML_ParserCreate(has_mark ? "UTF-8" : NULL);
    if (!self->parser)
        return FAROUT_FAIL_MEMORY(error);
    XML_SetUserData(self->parser, self);
    XML_SetElementHandler(self->parser, on_start, on_end);
    XML_SetCharacterDataHandler(self->parser, on_text);
    XML_SetCommentHandler(self->parser, on_comment);
    XML_SetStartDoctypeDeclHandler(self->parser, on_doctype);
    return farout_buffer_extend(&self->cell, self->job->budget, 1, error);
}
