/* The help, the man page and the completion for bash, all made from the tables of commands and
 * options. */
#ifndef FAROUT_CLI_HELP_H
#define FAROUT_CLI_HELP_H

#include "subcommands.h"

void farout_help_overview(FILE *stream);
void farout_help_command(FILE *stream, const struct subcommand *command);
void farout_write_man_page(FILE *stream);
void farout_write_completion(FILE *stream);

#endif
