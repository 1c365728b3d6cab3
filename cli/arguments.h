/* Parses the words after a command's name. */
#ifndef FAROUT_CLI_ARGUMENTS_H
#define FAROUT_CLI_ARGUMENTS_H

#include "subcommands.h"

struct arguments {
    const struct subcommand *command;
    struct request request; /* its input is NULL for a command that reads none */
    bool quiet, help;
};

/* `words` ends with NULL, must outlive the arguments, and is reordered. Free the arguments whether
 * or not this succeeds. */
farout_status farout_arguments_parse(const struct subcommand *command, char **words,
                                     struct arguments *arguments, farout_error *error);
void farout_arguments_free(struct arguments *arguments);

#endif
