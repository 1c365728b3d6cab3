/* Lays out the help pages. */
#include "help.h"

#include "flags.h"

#include <string.h>

enum { HELP_COLUMN = 24 };

void farout_help_overview(FILE *stream, const struct command *const *commands)
{
    fputs("farout finds the rows of a table that lie farthest from their neighbours:\n"
          "exactly, and in tables far larger than memory.\n\n"
          "Usage: farout COMMAND [INPUT...] [OPTION...]\n\nCommands:\n",
          stream);
    const char *examples = commands[0]->examples;
    for (; *commands; commands++)
        fprintf(stream, "  %-11s%s\n", (*commands)->name, (*commands)->summary);
    fprintf(stream, "\nExamples:\n%s\n", examples);
    fputs("'farout COMMAND --help' lists a command's options.\n"
          "'farout --version' shows the version.\n"
          "'source <(farout --bash-completion)' lets bash complete the options.\n",
          stream);
}

static void print_flag(FILE *stream, const struct flag *flag)
{
    int column = fprintf(stream, "  ");
    if (flag->letter)
        column += fprintf(stream, "-%c, ", flag->letter);
    column += fprintf(stream, "%s%s", flag->name[1] ? "--" : "-", flag->name);
    if (flag->argument)
        column += fprintf(stream, " %s", flag->argument);
    for (const char *line = flag->help; *line; column = 0) {
        int length = (int)strcspn(line, "\n");
        int gap = column < HELP_COLUMN ? HELP_COLUMN - column : 1;
        fprintf(stream, "%*s%.*s\n", gap, "", length, line);
        line += length + (line[length] == '\n');
    }
}

void farout_help_command(FILE *stream, const struct command *command)
{
    fprintf(stream, "Usage: farout %s%s\n\n%s", command->name,
            command->reads_input ? " INPUT... [OPTION...]" : "", command->description);
    const char *shown = "", *title;
    const struct flag *flag;
    for (size_t i = 0; (flag = farout_flag_at(i, &title)); i++) {
        if (!(flag->group & command->groups))
            continue;
        if (strcmp(shown, title) != 0)
            fprintf(stream, "\n%s:\n", title);
        shown = title;
        print_flag(stream, flag);
    }
    if (command->examples)
        fprintf(stream, "\nExamples:\n%s", command->examples);
}
