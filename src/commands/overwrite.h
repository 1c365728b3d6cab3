/* Keeps a mistake on the command line, such as `-o part-*.csv`, from replacing a user's file. */
#ifndef FAROUT_COMMANDS_OVERWRITE_H
#define FAROUT_COMMANDS_OVERWRITE_H

#include "commands/commands.h"

/* Fails if the request would replace a file that was probably meant as an input. */
farout_status farout_overwrite_check(const struct request *request, farout_error *error);

/* Marks the file of -o, once it is written, so that a later check knows it as farout's own. */
void farout_overwrite_mark(const struct request *request);

/* Whether the file's name ends in `extension`, such as ".npy", in any letter case. */
bool farout_has_extension(const char *path, const char *extension);

/* Refuses a name with another extension, which is likely that of a file that is to be kept. One
 * with none passes, as /dev/stdout must. `reason` starts the message. */
farout_status farout_check_extension(const char *path, const char *extension, const char *reason,
                                     farout_error *error);

#endif
