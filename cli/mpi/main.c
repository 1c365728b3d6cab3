/* farout-mpi: `farout detect` on every rank of an MPI job. The first rank writes the result. */
#include "../console.h"
#include "../help.h"
#include "../run.h"
#include "../signals.h"
#include "transport.h"

#include <string.h>

#define PROGRAM "farout-mpi"

static void show_own_notice(void *context, const char *text)
{
    const struct comm *comm = context;
    if (comm->speaks)
        farout_console_say(text);
}

static farout_status run_alone(const struct comm *comm, const struct arguments *arguments,
                               const char *option, farout_error *error)
{
    if (comm->rank > 0)
        return FAROUT_OK;
    char notice[128];
    snprintf(notice, sizeof notice, "%s is not shared among ranks: the first does all the work",
             option);
    if (!arguments->quiet)
        farout_console_say(notice);
    return farout_subcommand_run(arguments, error);
}

static farout_status run_rank(struct comm *comm, struct arguments *arguments, farout_error *error)
{
    struct request *request = &arguments->request;
    /* mpirun gives a rank a terminal wherever its own output goes. */
    if (!request->output.path && !request->output_format)
        request->output_format = "csv";
    farout_signals_catch(request->options);
    if (!arguments->quiet && comm_rank(comm) == 0)
        farout_console_attach(request->options);
    if (comm) {
        const char *refused;
        FAROUT_TRY(farout_options_distribute(request->options, comm, farout_mpi_cpu_sharers(),
                                             &refused, error));
        if (refused)
            return run_alone(comm, arguments, refused, error);
        if (!arguments->quiet)
            farout_options_on_notice(request->options, show_own_notice, comm);
    }
    if (comm_rank(comm) == 0)
        return farout_subcommand_run(arguments, error);
    farout_result *result;
    farout_status status = farout_detect(request->input, request->options, &result, error);
    farout_result_free(result);
    return status;
}

static farout_status run(struct comm *comm, char **words, farout_error *error)
{
    const char *word = *words ? *words : "";
    bool first = comm_rank(comm) == 0;
    if (strcmp(word, "--version") == 0) {
        if (first)
            printf(PROGRAM " %s\n", farout_version());
        return FAROUT_OK;
    }
    const struct subcommand *detect = farout_subcommand_find("detect");
    bool named = strcmp(word, detect->name) == 0;
    if (!named && strcmp(word, "--help") != 0 && strcmp(word, "-h") != 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           PROGRAM " has one command, as in: mpirun -n 8 " PROGRAM " detect INPUT");
    struct arguments arguments;
    farout_status status = farout_arguments_parse(detect, words + named, &arguments, error);
    if (status == FAROUT_OK && !arguments.help)
        status = run_rank(comm, &arguments, error);
    else if (status == FAROUT_OK && first)
        farout_help_command(stdout, detect);
    farout_console_clear();
    farout_arguments_free(&arguments);
    return status;
}

int main(int count, char **words)
{
    struct comm *comm = farout_mpi_start(&count, &words);
    farout_error error = {""};
    farout_status status = run(comm, words + 1, &error);
    farout_signals_reraise();
    if (status != FAROUT_OK && comm && comm->state != COMM_FAILED)
        farout_mpi_abort_soon(error.message, farout_exit_status(status));
    status = farout_comm_conclude(comm, status, &error);
    if (status != FAROUT_OK && comm_rank(comm) == 0)
        farout_explain_failure(status, &error, PROGRAM, NULL);
    fflush(stdout);
    farout_mpi_end();
    return farout_exit_status(status);
}
