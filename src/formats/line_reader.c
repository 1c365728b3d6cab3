/* Fills batches from the lines of a text stream. */
#include "formats/line_reader.h"

#include <inttypes.h>
#include <stdlib.h>

void farout_line_reader_locate(const struct line_reader *reader, farout_error *error)
{
    if (error)
        farout_describe(error, 0, "%s, line %" PRId64 ": %s", reader->schema.file,
                        reader->lines.number, error->message);
}

static farout_status start(struct reader *reader, const uint8_t *wanted, size_t *lanes,
                           farout_error *error)
{
    struct line_reader *self = (struct line_reader *)reader;
    *lanes = 1;
    return farout_builder_start(&self->builder, &self->schema, wanted, self->job, error);
}

static farout_status read_batch(struct reader *reader, size_t lane, struct batch *batch,
                                farout_error *error)
{
    (void)lane;
    struct line_reader *self = (struct line_reader *)reader;
    farout_builder_clear(&self->builder);
    while (!builder_is_full(&self->builder)) {
        struct text line;
        FAROUT_TRY(farout_lines_next(&self->lines, &line, error));
        if (!line.bytes)
            break;
        FAROUT_TRY(self->format->take_line(self, line, error));
    }
    *batch = (struct batch){self->builder.rows, self->builder.cells};
    return FAROUT_OK;
}

static void close_reader(struct reader *reader)
{
    struct line_reader *self = (struct line_reader *)reader;
    if (self->format->release)
        self->format->release(self);
    farout_builder_clear(&self->builder);
    farout_schema_end(&self->schema);
    free(self);
}

farout_status farout_line_reader_open(const struct line_format *format, struct stream *stream,
                                      struct job *job, struct reader **reader, farout_error *error)
{
    static const struct reader_methods methods = {
        .start = start, .read = read_batch, .close = close_reader};
    struct line_reader *self = calloc(1, format->state_bytes);
    if (!self)
        return FAROUT_FAIL_MEMORY(error);
    *self = (struct line_reader){
        .reader = {.methods = &methods, .rows = -1},
        .format = format,
        .job = job,
        .lines = {.stream = stream},
        .schema = farout_schema_start(farout_stream_name(stream), job->budget),
    };
    *reader = &self->reader;
    FAROUT_TRY(farout_stream_decode_text(stream, error));
    FAROUT_TRY(format->read_header(self, error));
    self->reader.columns = self->schema.columns;
    self->reader.column_count = self->schema.count;
    return FAROUT_OK;
}
