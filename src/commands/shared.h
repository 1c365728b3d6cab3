/* What the commands offer each other and request.c, beyond their public functions. */
#ifndef FAROUT_COMMANDS_SHARED_H
#define FAROUT_COMMANDS_SHARED_H

#include "commands/run.h"

/* Those that have formats of their own, or take --emit. */
extern const struct command farout_detect_command, farout_score_command, farout_duplicates_command,
    farout_mapper_command, farout_subspaces_command;

/* Runs a command that takes --emit, and writes the rows to any stream. Nothing is written before
 * the search has ended and the guards have passed. */
farout_status farout_emit_to(const struct command *command, const struct emit_target *target,
                             const farout_input *input, const farout_options *options,
                             farout_result **result, farout_error *error);

/* farout_distances to an open file. `path` is for messages. */
farout_status farout_distances_to(FILE *file, const char *path, const farout_input *input,
                                  const farout_options *options, farout_result **result,
                                  farout_error *error);

#endif
