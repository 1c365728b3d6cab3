/* The estimate of the time left. The clock is read around each call, so a slow machine only widens
 * the bounds. */
#include "base/monitor.h"
#include "check.h"

#include <unistd.h>

struct report {
    double seconds;
    int at_least;
};

static void on_progress(void *context, const char *phase, const char *unit, int64_t done,
                        int64_t total)
{
    (void)context, (void)phase, (void)unit, (void)done, (void)total;
}

static void on_time_left(void *context, double seconds, int at_least)
{
    *(struct report *)context = (struct report){seconds, at_least};
}

/* The phase of 100 units resumes at 10 and gets to 50. */
static void check_estimate(struct monitor *monitor, const struct report *report, double units_left)
{
    double early = farout_clock();
    farout_monitor_advance(monitor, 10);
    double late = farout_clock();
    usleep(210000);
    double least = farout_clock() - late;
    farout_monitor_advance(monitor, 40);
    double most = farout_clock() - early;
    CHECK(report->seconds >= units_left / 40 * least && report->seconds <= units_left / 40 * most);
}

int main(void)
{
    struct report report = {0};
    struct callbacks callbacks = {
        .progress = on_progress, .time_left = on_time_left, .time_left_context = &report};
    struct monitor *monitor;
    CHECK(farout_monitor_new(&callbacks, &monitor, NULL) == FAROUT_OK);

    farout_monitor_phase(monitor, "first", "rows", 100);
    CHECK(report.seconds < 0);
    check_estimate(monitor, &report, 50);
    CHECK(report.at_least);

    farout_monitor_phase(monitor, "second", "rows", 100);
    farout_monitor_expect(monitor, 2, false);
    check_estimate(monitor, &report, 250);
    CHECK(!report.at_least);

    farout_monitor_expect_end(monitor);
    farout_monitor_phase(monitor, "last", "rows", 100);
    farout_monitor_expect(monitor, 2, true);
    check_estimate(monitor, &report, 50);
    CHECK(!report.at_least);

    farout_monitor_free(monitor);
    return 0;
}
