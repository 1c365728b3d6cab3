/* The options of the command line, for parsing and for help. */
#ifndef FAROUT_CLI_FLAGS_H
#define FAROUT_CLI_FLAGS_H

#include "command.h"

struct flag {
    const char *name;     /* without dashes; the library's key, unless arguments.c keeps it */
    const char *argument; /* NULL for a switch */
    enum group group;
    const char *help; /* a line break continues it in the same column */
    char letter;      /* a short form, or 0 */
};

/* Ended by a NULL name. */
extern const struct flag farout_tuning_flags[];

/* The flags in the order of the help, and then NULL. `title`, which may be NULL, gets the heading
 * above it. A name may come more than once, in groups that no command takes together. */
const struct flag *farout_flag_at(size_t index, const char **title);

#endif
