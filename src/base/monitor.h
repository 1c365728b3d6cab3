/* Passes a run's progress and notices to its caller, and checks for cancellation. Thread-safe. */
#ifndef FAROUT_BASE_MONITOR_H
#define FAROUT_BASE_MONITOR_H

#include "base/error.h"

#include <stdbool.h>

struct callbacks {
    farout_progress_fn *progress;
    farout_time_left_fn *time_left;
    farout_notice_fn *notice;
    farout_cancel_fn *cancel;
    void *progress_context, *time_left_context, *notice_context, *cancel_context;
};

struct monitor;

farout_status farout_monitor_new(const struct callbacks *callbacks, struct monitor **monitor,
                                 farout_error *error);
void farout_monitor_free(struct monitor *monitor);

/* Starts a phase of `total` units of work (0 when unknown). `unit` must be a literal. */
void farout_monitor_phase(struct monitor *monitor, const char *phase, const char *unit,
                          int64_t total);
void farout_monitor_advance(struct monitor *monitor, int64_t units);

/* Says what follows the current phase: about `phases` times its work, and if `more` then other work
 * too. Unless this is called, that is unknown. */
void farout_monitor_expect(struct monitor *monitor, double phases, bool more);
/* Says that the main work is over, so that each later phase counts as the last. */
void farout_monitor_expect_end(struct monitor *monitor);

void farout_monitor_notice(struct monitor *monitor, const char *format, ...) FAROUT_PRINTF(2, 3);

/* FAROUT_CANCELLED once the caller has asked to stop. Costs about one clock reading; a long loop
 * calls it at least every tenth of a second. */
farout_status farout_monitor_check(struct monitor *monitor, farout_error *error);

/* Seconds on a monotonic clock. */
double farout_clock(void);

#endif
