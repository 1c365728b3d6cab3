/* The VOTable reader: fills batches from the XML parser, or from the binary rows that it
 * decodes. */
#include "base/numbers.h"
#include "formats/astro/votable_xml.h"
#include "formats/registry.h"
#include "job/settings/format.h"

#include <inttypes.h>
#include <stdlib.h>

static farout_status start(struct reader *reader, const uint8_t *wanted, size_t *lanes,
                           farout_error *error)
{
    struct votable *self = (struct votable *)reader;
    *lanes = 1;
    return farout_builder_start(&self->builder, &self->schema, wanted, self->job, error);
}

/* Only the end of the file shows whether the table was the only one. */
static farout_status check_end(struct votable *self)
{
    if (self->binary.bytes.length > self->binary.taken)
        return FAROUT_FAIL(self->error, FAROUT_ERROR_DATA,
                           "%s: the binary data ends within row %" PRId64, self->schema.file,
                           self->rows);
    if (self->tables.count > 1 && !self->job->format->dataset)
        return farout_datasets_refuse(&self->tables, self->schema.file, NULL, self->error);
    return FAROUT_OK;
}

static farout_status fill_batch(struct votable *self)
{
    struct votable_binary *binary = &self->binary;
    /* A row that has begun ends in this batch, however long its texts are. */
    while (!builder_is_full(&self->builder) || self->place == IN_ROW || self->place == IN_CELL) {
        size_t needed = farout_votable_binary_needs(binary, self->fields, self->field_count);
        if (needed > MAX_LINE_BYTES)
            return FAROUT_FAIL(self->error, FAROUT_ERROR_DATA,
                               "%s: row %" PRId64
                               " is damaged, or longer than the limit of %zu MiB",
                               self->schema.file, self->rows, MAX_LINE_BYTES / MIB);
        if (needed <= binary->bytes.length - binary->taken) {
            FAROUT_TRY(farout_votable_binary_take(binary, self->fields, self->field_count,
                                                  &self->builder, self->error));
            self->rows++;
        } else if (self->is_finished) {
            return check_end(self);
        } else {
            FAROUT_TRY(farout_votable_xml_advance(self));
        }
    }
    return FAROUT_OK;
}

static farout_status read_batch(struct reader *reader, size_t lane, struct batch *batch,
                                farout_error *error)
{
    (void)lane;
    struct votable *self = (struct votable *)reader;
    self->error = error;
    farout_builder_clear(&self->builder);
    FAROUT_TRY(fill_batch(self));
    *batch = (struct batch){self->builder.rows, self->builder.cells};
    return FAROUT_OK;
}

static void close_reader(struct reader *reader)
{
    struct votable *self = (struct votable *)reader;
    if (self->parser)
        XML_ParserFree(self->parser);
    farout_builder_clear(&self->builder);
    farout_release(self->binary.bytes.bytes);
    farout_release(self->binary.text.bytes);
    farout_release(self->cell.bytes);
    farout_release(self->fields);
    farout_datasets_end(&self->tables);
    farout_schema_end(&self->schema);
    free(self);
}

farout_status farout_votable_open(struct stream *stream, struct job *job, struct reader **reader,
                                  farout_error *error)
{
    static const struct reader_methods methods = {
        .start = start, .read = read_batch, .close = close_reader};
    struct votable *self = malloc(sizeof *self);
    if (!self)
        return FAROUT_FAIL_MEMORY(error);
    *self = (struct votable){
        .reader = {.methods = &methods, .rows = -1},
        .job = job,
        .stream = stream,
        .error = error,
        .tables = {.names = {.budget = job->budget}, .numbered = true},
        .schema = farout_schema_start(farout_stream_name(stream), job->budget),
        .binary = {.budget = job->budget},
    };
    *reader = &self->reader;
    FAROUT_TRY(farout_votable_xml_start(self));
    while (self->place < IN_ROWS && !self->is_finished)
        FAROUT_TRY(farout_votable_xml_advance(self));
    if (self->place < IN_ROWS && job->format->dataset)
        return farout_datasets_refuse(&self->tables, self->schema.file, job->format->dataset,
                                      error);
    if (self->place < IN_ROWS)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s holds no table with rows",
                           self->schema.file);
    self->reader.columns = self->schema.columns;
    self->reader.column_count = self->schema.count;
    return FAROUT_OK;
}
