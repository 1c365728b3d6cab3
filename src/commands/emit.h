/* farout_emit to any stream. */
#ifndef FAROUT_COMMANDS_EMIT_H
#define FAROUT_COMMANDS_EMIT_H

#include "result/emit/emit.h"

/* Nothing is written before the search has ended and the guards have passed. */
farout_status farout_emit_to(const struct emit_target *target, const farout_input *input,
                             const farout_options *options, farout_result **result,
                             farout_error *error);

#endif
