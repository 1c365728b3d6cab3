/* Times as the CF conventions write them, such as "hours since 2020-02-01 06:00". Each file of a
 * table may count in another unit from another date. */
#include "base/numbers.h"
#include "formats/records/hdf5/hdf5_module.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define SINCE " since "

enum { MINUTE = 60, HOUR = 3600, DAY = 86400, EPOCH_YEAR = 1970, LAST_YEAR = 999999 };

/* The Gregorian calendar began on 1582-10-15, and by 1970 the Julian one was days behind. */
enum { REFORM = 15821015, JULIAN_LAG_IN_1970 = 13 };

enum calendar { STANDARD, GREGORIAN, JULIAN, NO_LEAP, ALL_LEAP, DAYS_360 };

struct date {
    long year, month, day;
};

/* Gives 0 for any other unit. Months and years have no one length. */
static double nanoseconds_in(struct text unit)
{
    static const struct {
        const char *name;
        double nanoseconds;
    } units[] = {
        {"nanosecond", 1},    {"microsecond", 1e3}, {"millisecond", 1e6},     {"second", 1e9},
        {"sec", 1e9},         {"s", 1e9},           {"minute", MINUTE * 1e9}, {"min", MINUTE * 1e9},
        {"hour", HOUR * 1e9}, {"hr", HOUR * 1e9},   {"h", HOUR * 1e9},        {"day", DAY * 1e9},
        {"d", DAY * 1e9},
    };
    unit.length -= unit.length > 2 && tolower(unit.bytes[unit.length - 1]) == 's';
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strlen(units[i].name) == unit.length &&
            !strncasecmp(unit.bytes, units[i].name, unit.length))
            return units[i].nanoseconds;
    return 0;
}

static enum calendar calendar_of(hid_t dataset)
{
    static const struct {
        const char *name;
        enum calendar calendar;
    } calendars[] = {
        {"proleptic_gregorian", GREGORIAN},
        {"julian", JULIAN},
        {"noleap", NO_LEAP},
        {"365_day", NO_LEAP},
        {"all_leap", ALL_LEAP},
        {"366_day", ALL_LEAP},
        {"360_day", DAYS_360},
    };
    struct attribute_text stated = farout_hdf5_text(dataset, "calendar");
    for (size_t i = 0; i < COUNT_OF(calendars); i++)
        if (!strcasecmp(stated.text, calendars[i].name))
            return calendars[i].calendar;
    return STANDARD;
}

/* Counts from an arbitrary day, in any calendar but the standard one. */
static long day_number(struct date date, enum calendar calendar)
{
    static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
    if (calendar == DAYS_360)
        return 360 * date.year + 30 * date.month + date.day;
    /* The years whose February has passed, with one more cycle of 400 to keep that positive */
    long years = date.year + 400 - (date.month <= 2);
    long leap_days = calendar == GREGORIAN  ? years / 4 - years / 100 + years / 400
                     : calendar == JULIAN   ? years / 4
                     : calendar == ALL_LEAP ? years
                                            : 0;
    return 365 * date.year + leap_days + days_before[date.month - 1] + date.day;
}

static long days_since_1970(struct date date, enum calendar calendar)
{
    if (calendar != STANDARD)
        return day_number(date, calendar) - day_number((struct date){EPOCH_YEAR, 1, 1}, calendar);
    bool is_julian = 10000 * date.year + 100 * date.month + date.day < REFORM;
    return is_julian ? days_since_1970(date, JULIAN) + JULIAN_LAG_IN_1970
                     : days_since_1970(date, GREGORIAN);
}

/* Takes one of `marks` and the digits after it, or else gives `otherwise`. */
static long take_part(const char **at, const char *marks, long otherwise)
{
    if (!**at || !strchr(marks, **at) || !isdigit((unsigned char)(*at)[1]))
        return otherwise;
    return strtol(*at + 1, (char **)at, 10);
}

/* Such as " 6:30:15.5", any end of which may be left off. */
static double take_clock(const char **at)
{
    double seconds = HOUR * (double)take_part(at, " T", 0);
    seconds += MINUTE * (double)take_part(at, ":", 0);
    seconds += (double)take_part(at, ":", 0);
    *at += **at == '.';
    for (double unit = 10; isdigit((unsigned char)**at); unit *= 10)
        seconds += (*(*at)++ - '0') / unit;
    return seconds;
}

/* The seconds by which a zone such as +1, -6:00 or +0530 is ahead of UTC. */
static double zone_offset(const char *at)
{
    at += strspn(at, " ");
    double sign = *at == '-' ? -1 : 1;
    long hours = take_part(&at, "+-", 0), minutes = take_part(&at, ":", 0);
    if (hours >= 100) {
        minutes = hours % 100;
        hours /= 100;
    }
    return sign * (HOUR * (double)hours + MINUTE * (double)minutes);
}

/* `at` is the blank before the date. */
static bool parse_origin(const char *at, enum calendar calendar, double *seconds)
{
    struct date date = {.year = take_part(&at, " ", -1)};
    date.month = take_part(&at, "-", 1);
    date.day = take_part(&at, "-", 1);
    if (date.year < 0 || date.year > LAST_YEAR || date.month < 1 || date.month > 12 ||
        date.day > 31)
        return false;
    *seconds = DAY * (double)days_since_1970(date, calendar) + take_clock(&at);
    *seconds -= zone_offset(at);
    return true;
}

bool farout_netcdf_has_time_units(hid_t dataset)
{
    struct attribute_text units = farout_hdf5_text(dataset, "units");
    return strstr(units.text, SINCE) || nanoseconds_in(text_of(units.text)) > 0;
}

struct time_unit farout_netcdf_time_unit(hid_t dataset)
{
    struct attribute_text units = farout_hdf5_text(dataset, "units");
    const char *since = strstr(units.text, SINCE);
    double unit = nanoseconds_in((struct text){units.text, strcspn(units.text, " ")}), origin = 0;
    /* xarray marks the durations whose unit it has chosen itself. */
    bool is_time = since ? parse_origin(since + strlen(SINCE) - 1, calendar_of(dataset), &origin)
                         : strstr(farout_hdf5_text(dataset, "dtype").text, "timedelta") != NULL;
    return is_time && unit > 0 ? (struct time_unit){unit, origin} : (struct time_unit){0};
}
