/* The man page and the shell's completion, both made from the tables of commands and flags. */
#ifndef FAROUT_CLI_MANUAL_H
#define FAROUT_CLI_MANUAL_H

#include "command.h"

/* `commands` ends with NULL. */
void farout_write_man_page(FILE *stream, const struct subcommand *const *commands);
void farout_write_completion(FILE *stream, const struct subcommand *const *commands);

#endif
