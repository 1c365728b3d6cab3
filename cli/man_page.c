/* Writes the man page, in roff. */
#include "help.h"

static const char OPENING[] =
    ".SH NAME\n"
    "farout \\- exact distance-based outliers of tables far larger than memory\n"
    ".SH SYNOPSIS\n"
    ".B farout\n"
    ".IR COMMAND \" [\" INPUT \"...] [\" OPTION ...]\n"
    ".br\n"
    ".B farout\n"
    ".BR \\-\\-version \" | \" \\-\\-man\\-page \" | \" \\-\\-bash\\-completion\n"
    ".SH DESCRIPTION\n"
    "farout finds the rows of a table that lie farthest from their neighbours.\n"
    "Rows count from 0, across all the inputs in order.\n"
    "Results go to standard output, and notices and progress to standard error.\n"
    "An output file appears whole or not at all, and never replaces an input.\n";

static const char CLOSING[] =
    ".SH EXIT STATUS\n"
    ".TP\n0\nSuccess.\n"
    ".TP\n1\nBad data, or a failure while running.\n"
    ".TP\n2\nBad usage.\n"
    ".TP\n3\nA guard such as \\-\\-max\\-outliers tripped.\n"
    ".TP\n141\nThe reader of standard output stopped early.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_PROFILE, AWS_ENDPOINT_URL\n"
    "The keys and the server for inputs such as s3://bucket/prefix.\n"
    ".TP\n.B TMPDIR\nWhere temporary files go.\n"
    ".TP\n.B FAROUT_CHECKPOINT_SECONDS\n"
    "The time between saves with \\-\\-checkpoint; 10 by default.\n"
    ".TP\n.B FAROUT_ISA\nForces one of the CPU kernels that\n"
    ".B farout devices\nlists.\n"
    ".TP\n.B FAROUT_OPENCL_FLOAT64\n"
    "With the value no, OpenCL leaves float64 to the host.\n";

/* Roff would otherwise obey a line's first dot, and set dashes and quotes that no shell takes. */
static void put_text(FILE *stream, const char *text)
{
    for (char last = '\n'; *text; last = *text++) {
        if (last == '\n' && *text == '.')
            fputs("\\&", stream);
        const char *escape = *text == '-'    ? "\\-"
                             : *text == '\'' ? "\\(aq"
                             : *text == '\\' ? "\\e"
                                             : NULL;
        if (escape)
            fputs(escape, stream);
        else
            fputc(*text, stream);
    }
}

static void put_command(FILE *stream, const struct subcommand *command)
{
    fprintf(stream, ".SS %s\n", command->name);
    put_text(stream, command->description);
    if (!command->examples)
        return;
    fputs(".PP\n.nf\n", stream);
    put_text(stream, command->examples);
    fputs(".fi\n", stream);
}

static void put_commands_of(FILE *stream, const struct option_record *option)
{
    const char *lead = ".br\nIn ";
    for (const struct subcommand *command = farout_subcommands; command->name; command++) {
        if (option->commands & command->bit) {
            fprintf(stream, "%s%s", lead, command->name);
            lead = ", ";
        }
    }
    if (*lead == ',')
        fputs(".\n", stream);
}

static void put_option(FILE *stream, const struct option_record *option)
{
    fputs(".TP\n\\fB", stream);
    if (option->letter)
        fprintf(stream, "\\-%c, ", option->letter);
    put_text(stream, option_dashes(option));
    put_text(stream, option->name);
    if (option->argument) {
        fputs(" \\fI", stream);
        put_text(stream, option->argument);
    }
    fputs("\\fR\n", stream);
    put_text(stream, option->help);
    fputc('\n', stream);
}

void farout_write_man_page(FILE *stream)
{
    fprintf(stream, ".TH FAROUT 1 \"\" \"farout %s\" \"User Commands\"\n.nh\n.ad l\n%s",
            farout_version(), OPENING);
    fputs(".SH COMMANDS\n", stream);
    for (const struct subcommand *command = farout_subcommands; command->name; command++)
        put_command(stream, command);
    fputs(".SH OPTIONS\n", stream);
    for (const struct option_record *option = farout_option_table; option->help; option++) {
        if (option->section)
            fprintf(stream, ".SS %s\n", option->section);
        put_option(stream, option);
        put_commands_of(stream, option);
    }
    fputs(CLOSING, stream);
}
