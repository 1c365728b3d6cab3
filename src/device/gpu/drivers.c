/* Keeps the drivers of GPUs from disturbing the process that they run in. */
#include "device/gpu/drivers.h"

#include <glob.h>
#include <stdatomic.h>
#include <unistd.h>

static _Atomic pid_t starter;

void farout_drivers_started(void)
{
    starter = getpid();
}

bool farout_drivers_inherited(void)
{
    pid_t process = starter;
    return process && process != getpid();
}

bool farout_drivers_have_file(const char *pattern)
{
    glob_t found;
    bool any = glob(pattern, GLOB_BRACE, NULL, &found) == 0;
    globfree(&found);
    return any;
}

void farout_handlers_save(struct signal_handlers *saved)
{
    *saved = (struct signal_handlers){0};
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &saved->actions[number]);
    sigaltstack(NULL, &saved->stack);
}

void farout_handlers_restore(const struct signal_handlers *saved)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction now;
        if (sigaction(number, NULL, &now) == 0 &&
            now.sa_handler != saved->actions[number].sa_handler)
            sigaction(number, &saved->actions[number], NULL);
    }
    sigaltstack(&saved->stack, NULL);
}
