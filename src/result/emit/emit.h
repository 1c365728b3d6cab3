/* farout_emit to any stream, which is how the command uses it. */
#ifndef FAROUT_RESULT_EMIT_EMIT_H
#define FAROUT_RESULT_EMIT_EMIT_H

#include "base/error.h"

#include <stdbool.h>

struct emit_format;

/* The format of that name; if `name` is NULL, that of the path's extension; if that is too, CSV. */
farout_status farout_emit_format(const char *name, const char *path,
                                 const struct emit_format **format, farout_error *error);

struct emit_target {
    const struct emit_format *format;
    FILE *stream;
    const char *name;       /* for messages */
    bool (*may_stop)(void); /* NULL, or whether a failure to write is no error */
};

/* Nothing is written before the search has ended and the guards have passed. */
farout_status farout_emit_to(const struct emit_target *target, const farout_input *input,
                             const farout_options *options, farout_result **result,
                             farout_error *error);

#endif
