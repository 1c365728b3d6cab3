/* Runs a parsed command line, and ends the program. */
#ifndef FAROUT_CLI_RUN_H
#define FAROUT_CLI_RUN_H

#include "arguments.h"

/* If the reader of standard output, such as `head`, leaves early, this still completes the files.
 * It then ends the process by SIGPIPE, as other filters end. */
farout_status farout_subcommand_run(const struct arguments *arguments, farout_error *error);

int farout_exit_status(farout_status status);

/* Says what went wrong, and for a mistake in usage where to find help. `command` may be NULL. */
void farout_explain_failure(farout_status status, const farout_error *error, const char *program,
                            const char *command);

#endif
