/* farout_result_arrow: a result as an Arrow C stream, which keeps the result alive. */
#include "result/arrow/export.h"

#include <errno.h>
#include <stdlib.h>

struct result_stream {
    farout_result *result;
    struct result_export export;
    farout_status status; /* a stream that has failed goes on failing */
    farout_error error;
};

static int error_number(farout_status status)
{
    return status == FAROUT_OK ? 0 : status == FAROUT_ERROR_MEMORY ? ENOMEM : EIO;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    struct result_stream *self = stream->private_data;
    return error_number(farout_export_schema(&self->export, schema, &self->error));
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch)
{
    struct result_stream *self = stream->private_data;
    if (self->status == FAROUT_OK)
        self->status = farout_export_next(&self->export, batch, &self->error);
    return error_number(self->status);
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    return ((struct result_stream *)stream->private_data)->error.message;
}

static void release(struct ArrowArrayStream *stream)
{
    struct result_stream *self = stream->private_data;
    farout_export_end(&self->export);
    farout_result_free(self->result);
    free(self);
    stream->release = NULL;
}

farout_status farout_result_arrow(farout_result *result, struct ArrowArrayStream *stream,
                                  farout_error *error)
{
    if (!stream)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "farout_result_arrow was given NULL");
    stream->release = NULL;
    struct result_stream *self = calloc(1, sizeof *self);
    if (!self)
        return FAROUT_FAIL_MEMORY(error);
    self->result = result;
    result->streams++;
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, self};
    farout_status status = farout_export_start(&self->export, result, false, NULL, error);
    if (status != FAROUT_OK)
        release(stream);
    return status;
}
