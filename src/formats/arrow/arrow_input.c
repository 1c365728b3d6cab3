/* Reads the Arrow stream that a caller's function opens. */
#include "formats/arrow/arrow_host.h"

#include <stdlib.h>

static const char NAME[] = "the input";

static farout_status fail(struct arrow_origin *origin, const char *cause, farout_error *error)
{
    return FAROUT_FAIL(error, FAROUT_ERROR_IO, "the Arrow stream of %s failed: %s", origin->name,
                       cause);
}

static void close_origin(struct arrow_origin *origin)
{
    free(origin);
}

farout_status farout_arrow_input_open(const farout_input *input, struct arrow_origin **origin,
                                      farout_error *error)
{
    struct arrow_origin *self = malloc(sizeof *self);
    if (!self)
        return FAROUT_FAIL_MEMORY(error);
    *self = (struct arrow_origin){.name = NAME, .rows = -1, .fail = fail, .close = close_origin};
    if (input->arrow(input->context, &self->stream) != 0 || !self->stream.release) {
        free(self);
        return FAROUT_FAIL(error, FAROUT_ERROR_IO, "cannot open the Arrow stream of %s", NAME);
    }
    *origin = self;
    return FAROUT_OK;
}

farout_status farout_arrow_open_input(const farout_input *input, struct job *job,
                                      struct reader **reader, farout_error *error)
{
    struct arrow_origin *origin;
    FAROUT_TRY(farout_arrow_input_open(input, &origin, error));
    return farout_arrow_open(origin, job, reader, error);
}
