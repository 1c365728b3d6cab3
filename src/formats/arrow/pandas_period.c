/* Turns the numbers of pandas' periods into the times at which they start. */
#include "formats/arrow/pandas.h"

#include "base/numbers.h"
#include "formats/lines.h"

#include <time.h>

/* The place of a three-letter name in `names`, or 0. */
static int place_in(const char *names, struct text name)
{
    const char *found = name.length == 3 ? memmem(names, strlen(names), name.bytes, 3) : NULL;
    return found ? (int)(found - names) / 3 : 0;
}

struct period farout_period_parse(struct text metadata)
{
    static const struct {
        const char *names; /* of pandas 2.2, and of earlier releases */
        struct period period;
    } frequencies[] = {
        {"Y,A", {PERIOD_MONTHS, 12, 0, 0}},  {"Q", {PERIOD_MONTHS, 3, 0, 0}},
        {"M", {PERIOD_MONTHS, 1, 0, 0}},     {"W", {PERIOD_DAYS, 7, -10, 0}},
        {"D", {PERIOD_DAYS, 1, 0, 0}},       {"B", {PERIOD_WEEKDAYS, 1, 0, 0}},
        {"h,H", {PERIOD_TICKS, 3600, 0, 0}}, {"min,T", {PERIOD_TICKS, 60, 0, 0}},
        {"s,S", {PERIOD_TICKS, 1, 0, 0}},    {"ms,L", {PERIOD_TICKS, 1, 0, 3}},
        {"us,U", {PERIOD_TICKS, 1, 0, 6}},   {"ns,N", {PERIOD_TICKS, 1, 0, 9}},
    };
    /* A multiple, as in 15min, does not change how periods are numbered. */
    const char *separators = "{}\": -0123456789";
    farout_token_take(&metadata, separators);
    struct text name = farout_token_take(&metadata, separators);
    struct text ending = farout_token_take(&metadata, separators); /* of a year or a week */
    struct period period = {0};
    for (size_t i = 0; i < COUNT_OF(frequencies); i++)
        if (farout_list_has(frequencies[i].names, name))
            period = frequencies[i].period;
    if (period.unit == PERIOD_MONTHS)
        period.shift -= place_in("DECNOVOCTSEPAUGJULJUNMAYAPRMARFEBJAN", ending);
    else
        period.shift += place_in("SUNMONTUEWEDTHUFRISAT", ending);
    return period;
}

bool farout_period_start(struct period period, int64_t number, int64_t *ticks)
{
    enum { SECONDS_A_DAY = 86400, DAYS_AFTER_MONDAY = 3 /* on 1970-01-01 */ };
    if (period.unit == PERIOD_TICKS)
        return !__builtin_mul_overflow(number, period.step, ticks);
    if (period.unit == PERIOD_NONE || number < -INT32_MAX / 16 || number > INT32_MAX / 16)
        return false;
    int64_t units = number * period.step + period.shift;
    if (period.unit == PERIOD_WEEKDAYS) {
        int64_t since_monday = units + DAYS_AFTER_MONDAY;
        units += 2 * (since_monday / 5 - (since_monday % 5 < 0));
    }
    *ticks = period.unit == PERIOD_MONTHS
                 ? timegm(&(struct tm){.tm_year = 70, .tm_mon = (int)units, .tm_mday = 1})
                 : units * SECONDS_A_DAY;
    return true;
}
