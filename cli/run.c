/* Connects a request to standard output, and turns its status into a message and an exit status. */
#include "run.h"

#include "console.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_GUARD = 3 };

static bool reader_has_left(void)
{
    struct pollfd pipe = {.fd = STDOUT_FILENO};
    return ferror(stdout) && poll(&pipe, 1, 0) == 1 && (pipe.revents & (POLLERR | POLLHUP));
}

static farout_status finish_stdout(bool quiet, farout_error *error)
{
    errno = EIO; /* reported if the only sign is an earlier write's error flag */
    if (fflush(stdout) == 0 && !ferror(stdout))
        return FAROUT_OK;
    if (!reader_has_left())
        return FAROUT_FAIL_IO(error, errno, "cannot write standard output");
    /* A user at a terminal has typed `| head` and needs no notice, but a log does. */
    if (!quiet && !isatty(STDERR_FILENO))
        farout_console_say("standard output was closed before all of the result was written");
    signal(SIGPIPE, SIG_DFL);
    raise(SIGPIPE);
    return FAROUT_FAIL_IO(error, EPIPE, "cannot write standard output"); /* SIGPIPE is blocked */
}

static void print_device(void *context, const char *name, int usable, const char *description)
{
    (void)context;
    printf("%-8s %s%s\n", name, usable ? "" : "unusable: ", description);
}

farout_status farout_subcommand_run(const struct arguments *arguments, farout_error *error)
{
    struct request request = arguments->request;
    request.stream = stdout;
    request.before_writing = farout_console_clear;
    request.reader_has_left = reader_has_left;
    if (request.command == IN_DEVICES)
        farout_devices(print_device, NULL);
    else
        FAROUT_TRY(farout_request_run(&request, arguments->command->search, error));
    return finish_stdout(arguments->quiet, error);
}

int farout_exit_status(farout_status status)
{
    return status == FAROUT_OK            ? EXIT_DONE
           : status == FAROUT_ERROR_USAGE ? EXIT_USAGE
           : status == FAROUT_ERROR_GUARD ? EXIT_GUARD
                                          : EXIT_FAILED;
}

void farout_explain_failure(farout_status status, const farout_error *error, const char *program,
                            const char *command)
{
    farout_console_say(error->message);
    if (status == FAROUT_ERROR_USAGE)
        fprintf(stderr, "See '%s %s%s--help'.\n", program, command ? command : "",
                command ? " " : "");
}
