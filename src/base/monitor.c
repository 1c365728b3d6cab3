/* Calls the caller's callbacks one at a time, and no more often than is useful. */
#include "base/monitor.h"

#include "base/numbers.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#define PROGRESS_INTERVAL 0.1
#define CANCEL_INTERVAL 0.005
#define SHORTEST_RATE_SAMPLE 0.2

struct monitor {
    struct callbacks callbacks;
    atomic_bool cancelled;
    _Atomic double next_poll;

    pthread_mutex_t lock; /* held during a callback, and guards the fields below */
    char phase[64];
    const char *unit;
    int64_t done, total;
    double next_progress;

    /* The rate counts from the phase's first advance, which in a resumed run is work done
     * before. */
    int64_t first_done;
    double first_time;
    double later_phases;
    bool more_follows, ending;
};

double farout_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int farout_flag_is_set(void *flag)
{
    return __atomic_load_n((const int *)flag, __ATOMIC_RELAXED) != 0;
}

farout_status farout_monitor_new(const struct callbacks *callbacks, struct monitor **monitor,
                                 farout_error *error)
{
    *monitor = malloc(sizeof **monitor);
    if (!*monitor)
        return FAROUT_FAIL_MEMORY(error);
    **monitor = (struct monitor){
        .callbacks = *callbacks, .lock = PTHREAD_MUTEX_INITIALIZER, .unit = "rows"};
    return FAROUT_OK;
}

void farout_monitor_free(struct monitor *monitor)
{
    free(monitor);
}

static double seconds_left(const struct monitor *monitor, double now)
{
    double elapsed = now - monitor->first_time, total = (double)monitor->total;
    if (total == 0 || monitor->done == monitor->first_done || elapsed < SHORTEST_RATE_SAMPLE)
        return -1;
    double left = max_real(total - (double)monitor->done, 0) + monitor->later_phases * total;
    return left * elapsed / (double)(monitor->done - monitor->first_done);
}

static void report_progress(struct monitor *monitor)
{
    double now = farout_clock();
    if (!monitor->callbacks.progress || now < monitor->next_progress)
        return;
    monitor->next_progress = now + PROGRESS_INTERVAL;
    if (monitor->callbacks.time_left)
        monitor->callbacks.time_left(monitor->callbacks.time_left_context,
                                     seconds_left(monitor, now), monitor->more_follows);
    int64_t total = monitor->total;
    monitor->callbacks.progress(monitor->callbacks.progress_context, monitor->phase, monitor->unit,
                                total && monitor->done > total ? total : monitor->done, total);
}

void farout_monitor_phase(struct monitor *monitor, const char *phase, const char *unit,
                          int64_t total)
{
    pthread_mutex_lock(&monitor->lock);
    snprintf(monitor->phase, sizeof monitor->phase, "%s", phase);
    monitor->unit = unit;
    monitor->done = monitor->first_done = 0;
    monitor->total = total;
    monitor->later_phases = 0;
    monitor->more_follows = !monitor->ending;
    report_progress(monitor);
    pthread_mutex_unlock(&monitor->lock);
}

void farout_monitor_advance(struct monitor *monitor, int64_t units)
{
    pthread_mutex_lock(&monitor->lock);
    if (monitor->done == 0) {
        monitor->first_done = units;
        monitor->first_time = farout_clock();
    }
    monitor->done += units;
    report_progress(monitor);
    pthread_mutex_unlock(&monitor->lock);
}

void farout_monitor_expect(struct monitor *monitor, double phases, bool more)
{
    pthread_mutex_lock(&monitor->lock);
    if (!monitor->ending) {
        monitor->later_phases = phases;
        monitor->more_follows = more;
    }
    pthread_mutex_unlock(&monitor->lock);
}

void farout_monitor_expect_end(struct monitor *monitor)
{
    pthread_mutex_lock(&monitor->lock);
    monitor->ending = true;
    pthread_mutex_unlock(&monitor->lock);
}

void farout_monitor_notice(struct monitor *monitor, const char *format, ...)
{
    if (!monitor->callbacks.notice)
        return;
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&monitor->lock);
    monitor->callbacks.notice(monitor->callbacks.notice_context, text);
    pthread_mutex_unlock(&monitor->lock);
}

farout_status farout_monitor_check(struct monitor *monitor, farout_error *error)
{
    if (!monitor->callbacks.cancel)
        return FAROUT_OK;
    double now = farout_clock();
    if (now >= monitor->next_poll && pthread_mutex_trylock(&monitor->lock) == 0) {
        monitor->next_poll = now + CANCEL_INTERVAL;
        if (monitor->callbacks.cancel(monitor->callbacks.cancel_context))
            monitor->cancelled = true;
        if (*monitor->phase) /* shows signs of life between advances that are far apart */
            report_progress(monitor);
        pthread_mutex_unlock(&monitor->lock);
    }
    return monitor->cancelled ? FAROUT_FAIL(error, FAROUT_CANCELLED, "interrupted") : FAROUT_OK;
}
