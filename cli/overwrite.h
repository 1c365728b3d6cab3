/* Keeps a slip of the shell, such as `-o part-*.csv`, from replacing a file of the user's. */
#ifndef FAROUT_CLI_OVERWRITE_H
#define FAROUT_CLI_OVERWRITE_H

#include "command.h"

/* Runs the command, unless it would replace a file that was probably meant as an input. Then it
 * marks the file of -o, so that a later run knows it as farout's own. */
farout_status farout_run_command(const struct subcommand *command, const struct request *request,
                                 farout_error *error);

#endif
