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

/* In the order of the help, and ended by a NULL name. */
extern const struct flag farout_flags[];

/* The heading in the help. Neighbouring groups may share one. */
const char *farout_group_title(enum group group);

#endif
