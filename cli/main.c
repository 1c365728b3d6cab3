/* The farout command: picks a command, runs it, and turns its status into an exit status. */
#include "console.h"
#include "help.h"
#include "run.h"
#include "signals.h"
#include "spelling.h"

#include <errno.h>
#include <string.h>

static farout_status run_command(const struct subcommand *command, char **words,
                                 farout_error *error)
{
    struct arguments arguments;
    farout_status status = farout_arguments_parse(command, words, &arguments, error);
    if (status == FAROUT_OK && arguments.help) {
        farout_help_command(stdout, command);
    } else if (status == FAROUT_OK) {
        farout_signals_catch(arguments.request.options);
        if (!arguments.quiet)
            farout_console_attach(arguments.request.options);
        status = farout_subcommand_run(&arguments, error);
        farout_console_clear();
    }
    farout_arguments_free(&arguments);
    return status;
}

static farout_status refuse_unknown(const char *word, farout_error *error)
{
    struct guess guess = {.word = word, .length = strlen(word)};
    for (const struct subcommand *command = farout_subcommands; command->name; command++)
        farout_guess_consider(&guess, command->name);
    if (!guess.nearest)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "unknown command '%s'", word);
    return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "unknown command '%s'; did you mean %s?", word,
                       guess.nearest);
}

static farout_status run_without_command(char **words, farout_error *error)
{
    const char *word = words[0];
    if (strcmp(word, "--version") == 0) {
        printf("farout %s\n", farout_version());
    } else if (strcmp(word, "--man-page") == 0) {
        farout_write_man_page(stdout);
    } else if (strcmp(word, "--bash-completion") == 0) {
        farout_write_completion(stdout);
    } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 ||
               strcmp(word, "help") == 0) {
        const struct subcommand *topic = words[1] ? farout_subcommand_find(words[1]) : NULL;
        if (topic)
            farout_help_command(stdout, topic);
        else
            farout_help_overview(stdout);
    } else {
        return refuse_unknown(word, error);
    }
    return FAROUT_OK;
}

int main(int count, char **words)
{
    if (count < 2) {
        farout_help_overview(stderr);
        return farout_exit_status(FAROUT_ERROR_USAGE);
    }
    farout_error error = {""};
    const struct subcommand *command = farout_subcommand_find(words[1]);
    farout_status status =
        command ? run_command(command, words + 2, &error) : run_without_command(words + 1, &error);
    farout_signals_reraise();
    if (status == FAROUT_OK && fflush(stdout) != 0 && errno != EPIPE)
        status = FAROUT_FAIL_IO(&error, errno, "cannot write to standard output");
    if (status != FAROUT_OK)
        farout_explain_failure(status, &error, "farout", command ? command->name : NULL);
    return farout_exit_status(status);
}
