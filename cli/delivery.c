/* Opens the output files early, and fills and commits them once there is a result. */
#include "delivery.h"

#include "base/numbers.h"
#include "console.h"
#include "io/input_files.h"
#include "result/result.h"
#include "spelling.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

static farout_status choose_writer(const struct request *request, const struct writer *writers,
                                   const struct writer **writer, farout_error *error)
{
    if (request->output_format)
        return farout_writer_named(writers, request->output_format, writer, error);
    if (request->output)
        return farout_writer_for_path(writers, request->output, writer, error);
    *writer = farout_writer_usual(writers, isatty(STDOUT_FILENO));
    return FAROUT_OK;
}

static farout_status open_files(const struct request *request, struct delivery *delivery,
                                farout_error *error)
{
    const struct {
        const char *flag, *path;
        struct output **output;
    } files[] = {{"-o", request->output, &delivery->output},
                 {"--stats", request->stats, &delivery->stats},
                 {"--report", request->report, &delivery->report}};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (!files[i].path)
            continue;
        FAROUT_TRY(farout_open_for_run(request->input, request->options, files[i].path,
                                       files[i].output, error));
        if (!request->output && farout_output_replaces(*files[i].output, STDOUT_FILENO))
            return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "standard output and %s both go to %s",
                               files[i].flag, files[i].path);
        for (size_t j = 0; j < i; j++)
            if (files[j].path && farout_output_same(*files[j].output, *files[i].output))
                return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "%s and %s both name %s",
                                   files[j].flag, files[i].flag, files[i].path);
    }
    return FAROUT_OK;
}

farout_status farout_delivery_open(const struct request *request, const struct writer *writers,
                                   struct delivery *delivery, farout_error *error)
{
    *delivery = (struct delivery){0};
    FAROUT_TRY(choose_writer(request, writers, &delivery->writer, error));
    if (request->report)
        FAROUT_TRY(farout_writer_named(writers, "html", &delivery->page, error));
    request->options->output.report = request->report || writer_is_page(delivery->writer);
    request->options->output.top_column =
        !request->output && !request->output_format && isatty(STDOUT_FILENO);
    FAROUT_TRY(open_files(request, delivery, error));
    if (request->report)
        FAROUT_TRY(farout_check_extension(request->report, ".html", "--report", error));
    return FAROUT_OK;
}

bool farout_reader_has_left(void)
{
    struct pollfd pipe = {.fd = STDOUT_FILENO};
    return ferror(stdout) && poll(&pipe, 1, 0) == 1 && (pipe.revents & (POLLERR | POLLHUP));
}

farout_status farout_stdout_finish(const struct request *request, farout_error *error)
{
    errno = EIO; /* stands if the only sign is an earlier write's error flag */
    if (fflush(stdout) == 0 && !ferror(stdout))
        return FAROUT_OK;
    if (!farout_reader_has_left())
        return FAROUT_FAIL_IO(error, errno, "cannot write standard output");
    /* Somebody at a terminal has typed `| head` and needs no telling; a log does. */
    if (!request->quiet && !isatty(STDERR_FILENO))
        farout_console_say("standard output was closed before all of the result was written");
    signal(SIGPIPE, SIG_DFL);
    raise(SIGPIPE);
    return FAROUT_FAIL_IO(error, EPIPE, "cannot write standard output"); /* it is blocked */
}

static farout_status write_result(const struct delivery *delivery, const struct request *request,
                                  const farout_result *result, farout_error *error)
{
    FILE *stream = delivery->output ? farout_output_stream(delivery->output) : stdout;
    struct callbacks callbacks = request->options->callbacks;
    if (!delivery->output || isatty(fileno(stream)))
        callbacks.progress = NULL; /* it would land among the rows */
    farout_console_clear();
    farout_status status = farout_result_write(
        result, delivery->writer, stream, request->output ? request->output : "standard output",
        &callbacks, error);
    return status == FAROUT_ERROR_IO && farout_reader_has_left() ? FAROUT_OK : status;
}

farout_status farout_delivery_send(struct delivery *delivery, const struct request *request,
                                   const farout_result *result, farout_error *error)
{
    FAROUT_TRY(write_result(delivery, request, result, error));
    return farout_delivery_complete(delivery, request, result, error);
}

farout_status farout_delivery_complete(struct delivery *delivery, const struct request *request,
                                       const farout_result *result, farout_error *error)
{
    if (delivery->output && fflush(farout_output_stream(delivery->output)) != 0)
        return FAROUT_FAIL_IO(error, errno, "cannot write %s", request->output);
    if (delivery->report)
        FAROUT_TRY(farout_result_write(result, delivery->page,
                                       farout_output_stream(delivery->report), request->report,
                                       &request->options->callbacks, error));
    if (delivery->stats &&
        fprintf(farout_output_stream(delivery->stats), "%s\n", farout_result_stats(result)) < 0)
        return FAROUT_FAIL_IO(error, errno, "cannot write %s", request->stats);
    struct output *files[] = {delivery->report, delivery->stats, delivery->output};
    FAROUT_TRY(farout_output_commit_all(files, COUNT_OF(files), error));
    return farout_stdout_finish(request, error);
}

void farout_delivery_close(struct delivery *delivery)
{
    farout_output_close(delivery->output);
    farout_output_close(delivery->stats);
    farout_output_close(delivery->report);
}

farout_status farout_deliver_as(const struct request *request, result_fn *compute,
                                const struct writer *writers, farout_error *error)
{
    struct delivery delivery;
    farout_result *result = NULL;
    farout_status status = farout_delivery_open(request, writers, &delivery, error);
    if (status == FAROUT_OK)
        status = compute(request->input, request->options, &result, error);
    if (status == FAROUT_OK)
        status = farout_delivery_send(&delivery, request, result, error);
    farout_result_free(result);
    farout_delivery_close(&delivery);
    return status;
}

farout_status farout_deliver(const struct request *request, result_fn *compute, farout_error *error)
{
    return farout_deliver_as(request, compute, NULL, error);
}
