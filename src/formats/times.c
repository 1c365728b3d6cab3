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
