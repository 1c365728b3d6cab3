/* Lays out the help pages. */
#include "help.h"

#include <string.h>

enum { HELP_COLUMN = 24 };

void farout_help_overview(FILE *stream)
{
    fputs("farout finds the rows of a table that lie farthest from their neighbours:\n"
          "exactly, and in tables far larger than memory.\n\n"
          "Usage: farout COMMAND [INPUT...] [OPTION...]\n\nCommands:\n",
          stream);

    for (const struct subcommand *command = farout_subcommands; command->name; command++)
        fprintf(stream, "  %-11s%s\n", command->name, command->summary);
    fprintf(stream, "\nExamples:\n%s\n", farout_subcommands[0].examples);
    fputs("'farout COMMAND --help' lists a command's options.\n"
          "'farout --version' shows the version.\n"
          "'source <(farout --bash-completion)' lets bash complete the options.\n",
          stream);
}

static void print_option(FILE *stream, const struct option_record *option)
{
    int column = fprintf(stream, "  ");
    if (option->letter)
        column += fprintf(stream, "-%c, ", option->letter);
    column += fprintf(stream, "%s%s", option_dashes(option), option->name);
    if (option->argument)
        column += fprintf(stream, " %s", option->argument);
    for (const char *line = option->help; *line; column = 0) {
        int length = (int)strcspn(line, "\n");
        int gap = column < HELP_COLUMN ? HELP_COLUMN - column : 1;
        fprintf(stream, "%*s%.*s\n", gap, "", length, line);
        line += length + (line[length] == '\n');
    }
}

void farout_help_command(FILE *stream, const struct subcommand *command)
{
    fprintf(stream, "Usage: farout %s%s\n\n%s", command->name,
            reads_input(command) ? " INPUT... [OPTION...]" : "", command->description);
    const char *section = NULL; /* whose heading is still to be printed */
    for (const struct option_record *option = farout_option_table; option->name; option++) {
        if (option->section)
            section = option->section;
        if (!(option->commands & command->bit))
            continue;
        if (section)
            fprintf(stream, "\n%s:\n", section);
        section = NULL;
        print_option(stream, option);
    }
    if (command->examples)
        fprintf(stream, "\nExamples:\n%s", command->examples);
}
