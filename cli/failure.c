/* Turns a status into a last message and an exit status. */
#include "failure.h"

#include "console.h"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_GUARD = 3 };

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
