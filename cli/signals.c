/* A signal cancels the run, so that it can clean up. A run that is stuck, say on a silent pipe, is
 * ended by a timer instead. */
#include "signals.h"

#include "commands/commands.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>

enum { GRACE_NANOSECONDS = 500 * 1000 * 1000 };

static atomic_int caught;
static timer_t grace;

void farout_signals_reraise(void)
{
    if (!caught)
        return;
    signal(caught, SIG_DFL);
    raise(caught);
}

static void on_grace_over(int number)
{
    (void)number;
    farout_signals_reraise();
}

static void on_stop(int number)
{
    if (atomic_exchange(&caught, number) == 0)
        timer_settime(grace, 0, &(struct itimerspec){.it_value.tv_nsec = GRACE_NANOSECONDS}, NULL);
}

static int was_caught(void *context)
{
    (void)context;
    return caught;
}

void farout_signals_catch(farout_options *options)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};
    if (timer_create(CLOCK_MONOTONIC, &event, &grace) != 0)
        return; /* the default action still stops the run */
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = on_grace_over}, NULL);

    static const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        struct sigaction old;
        sigaction(stops[i], NULL, &old);
        if (stops[i] != SIGHUP || old.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(stops[i], &(struct sigaction){.sa_handler = on_stop, .sa_flags = SA_RESTART},
                      NULL);
    }
    farout_options_on_cancel(options, was_caught, NULL);
}
