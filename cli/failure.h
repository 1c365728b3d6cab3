/* How a program ends. */
#ifndef FAROUT_CLI_FAILURE_H
#define FAROUT_CLI_FAILURE_H

#include "farout.h"

int farout_exit_status(farout_status status);

/* Says what went wrong, and for a mistake in usage where to find help. `command` may be NULL. */
void farout_explain_failure(farout_status status, const farout_error *error, const char *program,
                            const char *command);

#endif
