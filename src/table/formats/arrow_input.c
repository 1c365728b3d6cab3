/* Reads the Arrow stream that a caller's function opens. */
#include "table/formats/arrow_reader.h"
#include "table/formats/masks.h"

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

farout_status farout_arrow_open_input(const farout_input *input, struct job *job,
                                      struct reader **reader, farout_error *error)
{
    struct arrow_origin *origin = malloc(sizeof *origin);
    if (!origin)
        return FAROUT_FAIL_MEMORY(error);
    *origin = (struct arrow_origin){.name = NAME, .rows = -1, .fail = fail, .close = close_origin};
    if (input->arrow(input->context, &origin->stream) != 0 || !origin->stream.release) {
        free(origin);
        return FAROUT_FAIL(error, FAROUT_ERROR_IO, "cannot open the Arrow stream of %s", NAME);
    }
    FAROUT_TRY(farout_arrow_open(origin, job, reader, error));
    return farout_masks_apply(NAME, job, reader, error);
}
