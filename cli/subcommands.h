/* The table of commands: detect, score and so on. */
#ifndef FAROUT_CLI_SUBCOMMANDS_H
#define FAROUT_CLI_SUBCOMMANDS_H

#include "commands/commands.h"

struct subcommand {
    const char *name;
    unsigned bit;            /* IN_DETECT or the like */
    search_fn *search;       /* for farout_request_run */
    const char *summary;     /* one line */
    const char *description; /* whole lines */
    const char *examples;    /* whole lines, or NULL */
};

/* Ends with a NULL name. */
extern const struct subcommand farout_subcommands[];

/* The command of that name, or NULL. */
const struct subcommand *farout_subcommand_find(const char *name);

static inline bool reads_input(const struct subcommand *command)
{
    return command->bit & IN_READERS;
}

#endif
