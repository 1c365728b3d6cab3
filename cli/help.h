/* The help pages, made from the tables of commands and options. */
#ifndef FAROUT_CLI_HELP_H
#define FAROUT_CLI_HELP_H

#include "command.h"

/* `commands` ends with NULL. */
void farout_help_overview(FILE *stream, const struct subcommand *const *commands);
void farout_help_command(FILE *stream, const struct subcommand *command);

#endif
