/* Keeps a mistake on the command line, such as `-o part-*.csv`, from replacing a user's file. */
#ifndef FAROUT_COMMANDS_OVERWRITE_H
#define FAROUT_COMMANDS_OVERWRITE_H

#include "commands/commands.h"

/* Fails if the request would replace a file that was probably meant as an input. */
farout_status farout_overwrite_check(const struct request *request, farout_error *error);

/* Marks the file of -o, once it is written, so that a later check knows it as farout's own. */
void farout_overwrite_mark(const struct request *request);

#endif
