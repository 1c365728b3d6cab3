/* Spells and reads dates and times of day. */
#include "formats/times.h"

#include "base/text/number.h"

#include <strings.h>
#include <time.h>

/* Whether `text` starts as `pattern` does, in which 9 stands for any digit. */
static bool starts_like(struct text text, const char *pattern)
{
    for (size_t i = 0; pattern[i]; i++)
        if (i == text.length || (pattern[i] == '9' ? text.bytes[i] < '0' || text.bytes[i] > '9'
                                                   : text.bytes[i] != pattern[i]))
            return false;
    return true;
}

struct text farout_time_normalize(struct text text, char room[LONGEST_TIME])
{
    enum { DATE = sizeof "2024-06-01" - 1, UTC = sizeof "+00:00" - 1 };
    if (text.length > LONGEST_TIME ||
        !(starts_like(text, "9999-99-99T99:99") || starts_like(text, "9999-99-99 99:99")))
        return text;
    char *bytes = memmove(room, text.bytes, text.length);
    bytes[DATE] = 'T';
    size_t length = text.length;
    length -= memcmp(bytes + length - UTC, "+00:00", UTC) == 0 ? UTC : bytes[length - 1] == 'Z';
    bool only_time = true;
    for (size_t i = DATE + 1; i < length; i++)
        only_time &= (bytes[i] >= '0' && bytes[i] <= '9') || bytes[i] == ':' || bytes[i] == '.';
    while (only_time && length > DATE && strchr("T0:.", bytes[length - 1]))
        length--;
    return (struct text){bytes, length};
}

/* Reads what may or may not come next. */
static const char *take_optional(const char *at, const char *format, struct tm *time)
{
    const char *end = strptime(at, format, time);
    return end ? end : at;
}

static const char *take_clock(const char *at, struct tm *time, double *fraction)
{
    at = strptime(at, "%H:%M", time);
    if (!at)
        return NULL;
    at = take_optional(at, ":%S", time);
    const char *end = *at == '.' || *at == ','
                          ? farout_number_scan_marked(at, at + strlen(at), *at, fraction)
                          : NULL;
    at = end ? end : at;
    at += strspn(at, " ");
    if (strncasecmp(at, "AM", 2) == 0 || strncasecmp(at, "PM", 2) == 0) {
        time->tm_hour = time->tm_hour % 12 + (*at == 'P' || *at == 'p' ? 12 : 0);
        at += 2;
    }
    return take_optional(take_optional(at, " UTC", time), "%z", time);
}

bool farout_time_parse(struct text text, const char *date_format, struct instant *instant)
{
    char terminated[LONGEST_TIME + 1] = "";
    if (text.length == 0 || text.length > LONGEST_TIME)
        return false;
    memcpy(terminated, text.bytes, text.length);
    struct tm time = {.tm_mday = 1};
    *instant = (struct instant){0};
    const char *at = strptime(terminated, date_format, &time);
    if (at && *at)
        at = take_clock(at + (*at == 'T'), &time, &instant->fraction);
    long offset = time.tm_gmtoff;
    instant->whole = timegm(&time) - offset;
    return at && !*at;
}

static int number_at(const char *digits, size_t count)
{
    int number = 0;
    for (size_t i = 0; i < count; i++)
        number = 10 * number + (digits[i] - '0');
    return number;
}

/* From 1970 to the start of a month, which may be the 13th. The years are counted from March, so
 * that a leap day comes last, and from the year -400, so that none is negative. */
static int64_t days_before(int year, int month)
{
    enum { DAYS_TO_1970 = 865565 };
    int years = year + 400 - (month < 3), months = (month + 9) % 12;
    return 365 * years + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 -
           DAYS_TO_1970;
}

bool farout_time_parse_iso(struct text text, struct instant *instant)
{
    enum { DATE = sizeof "2024-06-01" - 1 };
    if (text.length > LONGEST_TIME || !starts_like(text, "9999-99-99"))
        return false;
    int year = number_at(text.bytes, 4), month = number_at(text.bytes + 5, 2);
    int day = number_at(text.bytes + 8, 2);
    int64_t days = days_before(year, month) + day - 1;
    if (month < 1 || month > 12 || day < 1 || days >= days_before(year, month + 1))
        return false;
    char clock[LONGEST_TIME + 1] = "";
    memcpy(clock, text.bytes + DATE, text.length - DATE);
    struct tm time = {0};
    *instant = (struct instant){0};
    const char *end = clock;
    if (*clock == 'T' || *clock == ' ')
        end = take_clock(clock + 1, &time, &instant->fraction);
    int seconds = 3600 * time.tm_hour + 60 * time.tm_min + time.tm_sec;
    instant->whole = days * DAY + seconds - time.tm_gmtoff;
    return end == clock + (text.length - DATE) && instant->fraction < 1;
}
