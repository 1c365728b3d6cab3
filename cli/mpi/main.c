/* farout-mpi: `farout detect` on every rank of an MPI job. The first rank writes the result. */
#include "../arguments.h"
#include "../console.h"
#include "../failure.h"
#include "../help.h"
#include "../overwrite.h"
#include "../signals.h"
#include "job/job.h"
#include "outlier/detect.h"
#include "transport.h"

#include <string.h>

#define PROGRAM "farout-mpi"

static const struct subcommand *const detect = &farout_detect_subcommand;

static void show_own_notice(void *context, const char *text)
{
    const struct comm *comm = context;
    if (comm->speaks)
        farout_console_say(text);
}

/* The ranks of a machine divide its defaults among them. */
static void join(struct comm *comm, const struct request *request)
{
    farout_options *options = request->options;
    options->comm = comm;
    if (!options->memory)
        options->memory = farout_default_memory() / comm->local_ranks;
    if (!options->threads)
        options->threads = (int64_t)max_size(farout_default_threads() / farout_mpi_rivals(), 1);
    if (!request->quiet)
        farout_options_on_notice(options, show_own_notice, comm);
}

static farout_status run_alone(const struct comm *comm, struct request *request, const char *option,
                               farout_error *error)
{
    if (comm->rank > 0)
        return FAROUT_OK;
    char notice[128];
    snprintf(notice, sizeof notice, "%s is not shared among ranks: the first does all the work",
             option);
    if (!request->quiet)
        farout_console_say(notice);
    return farout_run_command(detect, request, error);
}

static farout_status run_rank(struct comm *comm, struct request *request, farout_error *error)
{
    /* mpirun gives a rank a terminal wherever its own output goes. */
    if (!request->output && !request->output_format)
        request->output_format = "csv";
    farout_signals_catch(request->options);
    if (!request->quiet && comm_rank(comm) == 0)
        farout_console_attach(request->options);
    const char *schedule = farout_other_schedule(request->options);
    if (comm && schedule)
        return run_alone(comm, request, schedule, error);
    if (comm)
        join(comm, request);
    if (comm_rank(comm) == 0)
        return farout_run_command(detect, request, error);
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
    bool named = strcmp(word, detect->name) == 0;
    if (!named && strcmp(word, "--help") != 0 && strcmp(word, "-h") != 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           PROGRAM " has one command, as in: mpirun -n 8 " PROGRAM " detect INPUT");
    struct request request;
    farout_status status = farout_request_parse(detect, words + named, &request, error);
    if (status == FAROUT_OK && !request.help)
        status = run_rank(comm, &request, error);
    else if (status == FAROUT_OK && first)
        farout_help_command(stdout, detect);
    farout_console_clear();
    farout_request_free(&request);
    return status;
}

int main(int count, char **words)
{
    struct comm *comm = farout_mpi_start(&count, &words);
    farout_error error = {""};
    farout_status status = run(comm, words + 1, &error);
    farout_signals_deliver();
    if (status != FAROUT_OK && comm && comm->state != COMM_FAILED)
        farout_mpi_lose_patience(error.message, farout_exit_status(status));
    status = farout_comm_conclude(comm, status, &error);
    if (status != FAROUT_OK && comm_rank(comm) == 0)
        farout_explain_failure(status, &error, PROGRAM, NULL);
    fflush(stdout);
    farout_mpi_end();
    return farout_exit_status(status);
}
