/* Checks on the words of a command line that several commands share. */
#ifndef FAROUT_CLI_SPELLING_H
#define FAROUT_CLI_SPELLING_H

#include "base/error.h"

#include <stdbool.h>

/* Looks for the name that a mistyped word was meant to be. */
struct guess {
    const char *word; /* not terminated */
    size_t length;
    const char *nearest; /* NULL while no name has come near enough */
    size_t edits;
};

void farout_guess_consider(struct guess *guess, const char *name);

/* Whether the file's name ends in `extension`, such as ".npy", in any letter case. */
bool farout_has_extension(const char *path, const char *extension);

/* Refuses a name with another extension, which is likely that of a file that is to be kept. One
 * with none passes, as /dev/stdout must. `reason` starts the message. */
farout_status farout_check_extension(const char *path, const char *extension, const char *reason,
                                     farout_error *error);

#endif
