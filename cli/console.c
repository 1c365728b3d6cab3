/* Shows progress as one redrawn line on a terminal, and as an occasional line in a log. Short runs
 * show none. The library makes one callback at a time, so the state needs no lock. */
#include "console.h"

#include "commands/commands.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define TERMINAL_DELAY 0.3
#define FIRST_LOG_INTERVAL 1.0 /* doubles with each line */
#define LAST_LOG_INTERVAL 30.0
#define SHORTEST_RATE_SAMPLE 0.2

static struct {
    bool terminal, line_shown;
    double next_show, log_interval;
    char phase[64];
    double phase_start;       /* when the phase was first seen */
    int64_t first_done, done; /* its progress then, and now */
    double seconds_left;      /* for the whole run; negative if unknown */
    bool at_least;
} console;

struct phrase {
    char text[32];
};

static struct phrase amount(double value, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    size_t prefix = 0;
    for (; value >= 999.5 && prefix + 1 < COUNT_OF(prefixes); prefix++)
        value /= 1000;
    struct phrase phrase;
    if (strcmp(unit, "bytes") == 0)
        snprintf(phrase.text, sizeof phrase.text, "%.3g %sB", value, prefixes[prefix]);
    else
        snprintf(phrase.text, sizeof phrase.text, "%.3g%s %s", value, prefixes[prefix], unit);
    return phrase;
}

static struct phrase duration(double seconds)
{
    struct phrase phrase;
    if (seconds < 100)
        snprintf(phrase.text, sizeof phrase.text, "%.0f s", seconds + 0.5);
    else if (seconds < 100 * 60)
        snprintf(phrase.text, sizeof phrase.text, "%.0f min", seconds / 60);
    else
        snprintf(phrase.text, sizeof phrase.text, "%.1f h", seconds / 3600);
    return phrase;
}

static void describe(char *line, size_t size, const char *unit, int64_t total, double elapsed)
{
    double done = (double)console.done;
    double rate =
        elapsed < SHORTEST_RATE_SAMPLE ? 0 : (done - (double)console.first_done) / elapsed;
    size_t length = (size_t)snprintf(line, size, "%s", console.phase);
    if (total)
        length += snprintf(line + length, size - length, ": %.0f%%", 100 * done / (double)total);
    else if (done > 0)
        length += snprintf(line + length, size - length, ": %s", amount(done, unit).text);
    if (rate > 0)
        length += snprintf(line + length, size - length, ", %s/s", amount(rate, unit).text);
    if (console.seconds_left >= 0)
        snprintf(line + length, size - length, ", %s%s left", console.at_least ? "at least " : "",
                 duration(console.seconds_left).text);
}

static void show(const char *line, double now)
{
    if (console.terminal) {
        struct winsize window = {0};
        ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
        /* A line that wrapped could not be redrawn. */
        fprintf(stderr, "\r%.*s\033[K", window.ws_col ? window.ws_col - 1 : 79, line);
        console.line_shown = true;
    } else {
        fprintf(stderr, "farout: %s\n", line);
        console.log_interval = fmin(2 * console.log_interval, LAST_LOG_INTERVAL);
        console.next_show = now + console.log_interval;
    }
}

static void on_progress(void *context, const char *phase, const char *unit, int64_t done,
                        int64_t total)
{
    (void)context;
    double now = farout_clock();
    if (strcmp(phase, console.phase) != 0 || done < console.done) {
        snprintf(console.phase, sizeof console.phase, "%s", phase);
        console.phase_start = now;
        console.first_done = done;
    }
    console.done = done;
    if (now >= console.next_show) {
        char line[256];
        describe(line, sizeof line, unit, total, now - console.phase_start);
        show(line, now);
    }
}

static void on_time_left(void *context, double seconds, int at_least)
{
    (void)context;
    console.seconds_left = seconds;
    console.at_least = at_least;
}

static void on_notice(void *context, const char *text)
{
    (void)context;
    farout_console_say(text);
}

void farout_console_attach(farout_options *options)
{
    const char *kind = getenv("TERM");
    console.terminal = isatty(STDERR_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
    console.log_interval = FIRST_LOG_INTERVAL;
    console.next_show = farout_clock() + (console.terminal ? TERMINAL_DELAY : FIRST_LOG_INTERVAL);
    farout_options_on_progress(options, on_progress, NULL);
    farout_options_on_time_left(options, on_time_left, NULL);
    farout_options_on_notice(options, on_notice, NULL);
}

void farout_console_clear(void)
{
    if (console.line_shown)
        fputs("\r\033[K", stderr);
    console.line_shown = false;
}

void farout_console_say(const char *text)
{
    farout_console_clear();
    farout_write_line(stderr, "farout: ", text);
}
