/* Suggests a name for a mistyped word. */
#ifndef FAROUT_CLI_SPELLING_H
#define FAROUT_CLI_SPELLING_H

#include <stddef.h>

/* Looks for the name that a mistyped word was meant to be. */
struct guess {
    const char *word; /* not terminated */
    size_t length;
    const char *nearest; /* NULL while no name has come near enough */
    size_t edits;
};

void farout_guess_consider(struct guess *guess, const char *name);

#endif
