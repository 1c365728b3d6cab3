/* What the commands offer each other and request.c, beyond their public functions. */
#ifndef FAROUT_COMMANDS_SHARED_H
#define FAROUT_COMMANDS_SHARED_H

#include "commands/run.h"
#include "result/emit/emit.h"

/* Those that have formats of their own. farout_emit also adds its steps to the first. */
extern const struct command farout_detect_command, farout_mapper_command, farout_subspaces_command;

/* farout_emit to any stream. Nothing is written before the search has ended and the guards have
 * passed. */
farout_status farout_emit_to(const struct emit_target *target, const farout_input *input,
                             const farout_options *options, farout_result **result,
                             farout_error *error);

/* farout_distances to an open file. `path` is for messages. */
farout_status farout_distances_to(FILE *file, const char *path, const farout_input *input,
                                  const farout_options *options, farout_result **result,
                                  farout_error *error);

#endif
