/* The farout command: picks a command, runs it, and turns its status into an exit status. */
#include "arguments.h"
#include "console.h"
#include "failure.h"
#include "help.h"
#include "manual.h"
#include "overwrite.h"
#include "signals.h"
#include "spelling.h"

#include <errno.h>
#include <string.h>

/* The first one's examples open the help. */
static const struct subcommand *const commands[] = {
    &farout_detect_subcommand,   &farout_score_subcommand,     &farout_neighbors_subcommand,
    &farout_classify_subcommand, &farout_distances_subcommand, &farout_density_subcommand,
    &farout_mapper_subcommand,   &farout_subspaces_subcommand, &farout_inspect_subcommand,
    &farout_prepare_subcommand,  &farout_devices_subcommand,   NULL,
};

static const struct subcommand *find_command(const char *name)
{
    for (const struct subcommand *const *command = commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
    }
    return NULL;
}

static farout_status run_command(const struct subcommand *command, char **words,
                                 farout_error *error)
{
    struct request request;
    farout_status status = farout_request_parse(command, words, &request, error);
    if (status == FAROUT_OK && request.help) {
        farout_help_command(stdout, command);
    } else if (status == FAROUT_OK) {
        farout_signals_catch(request.options);
        if (!request.quiet)
            farout_console_attach(request.options);
        status = farout_run_command(command, &request, error);
        farout_console_clear();
    }
    farout_request_free(&request);
    return status;
}

static farout_status refuse_unknown(const char *word, farout_error *error)
{
    struct guess guess = {.word = word, .length = strlen(word)};
    for (const struct subcommand *const *command = commands; *command; command++)
        farout_guess_consider(&guess, (*command)->name);
    if (!guess.nearest)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "unknown command '%s'", word);
    return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "unknown command '%s'; did you mean %s?", word,
                       guess.nearest);
}

/* Serves a command line that does not start with a command. */
static farout_status run_bare(char **words, farout_error *error)
{
    const char *word = words[0];
    if (strcmp(word, "--version") == 0) {
        printf("farout %s\n", farout_version());
    } else if (strcmp(word, "--man-page") == 0) {
        farout_write_man_page(stdout, commands);
    } else if (strcmp(word, "--bash-completion") == 0) {
        farout_write_completion(stdout, commands);
    } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 ||
               strcmp(word, "help") == 0) {
        const struct subcommand *topic = words[1] ? find_command(words[1]) : NULL;
        if (topic)
            farout_help_command(stdout, topic);
        else
            farout_help_overview(stdout, commands);
    } else {
        return refuse_unknown(word, error);
    }
    return FAROUT_OK;
}

int main(int count, char **words)
{
    if (count < 2) {
        farout_help_overview(stderr, commands);
        return farout_exit_status(FAROUT_ERROR_USAGE);
    }
    farout_error error = {""};
    const struct subcommand *command = find_command(words[1]);
    farout_status status =
        command ? run_command(command, words + 2, &error) : run_bare(words + 1, &error);
    farout_signals_deliver();
    if (status == FAROUT_OK && fflush(stdout) != 0 && errno != EPIPE)
        status = FAROUT_FAIL_IO(&error, errno, "cannot write to standard output");
    if (status != FAROUT_OK)
        farout_explain_failure(status, &error, "farout", command ? command->name : NULL);
    return farout_exit_status(status);
}
