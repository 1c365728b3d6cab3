/* Turns the words after a command's name into a request. */
#ifndef FAROUT_CLI_ARGUMENTS_H
#define FAROUT_CLI_ARGUMENTS_H

#include "command.h"

/* `words` ends with NULL, must outlive the request, and is reordered. Free the request whether or
 * not this succeeds. */
farout_status farout_request_parse(const struct subcommand *command, char **words,
                                   struct request *request, farout_error *error);
void farout_request_free(struct request *request);

#endif
