/* Dates and times of day, as text. */
#ifndef FAROUT_FORMATS_TIMES_H
#define FAROUT_FORMATS_TIMES_H

#include "formats/values.h"

enum { LONGEST_TIME = 64, DAY = 24 * 60 * 60 };

/* Gives each ISO 8601 timestamp one spelling, whose bytes keep the order of time: a T before the
 * time of day, no mark of UTC, and no zeros at the end. Any other text is returned as it is. */
struct text farout_time_normalize(struct text text, char room[LONGEST_TIME]);

/* In two parts, since float64 cannot tell nanoseconds apart in a count from 1970. */
struct instant {
    int64_t whole;
    double fraction;
};

static inline double time_between(struct instant earlier, struct instant later)
{
    return (double)((__int128_t)later.whole - earlier.whole) + (later.fraction - earlier.fraction);
}

/* Reads a date, as strptime does by `date_format`, into seconds. A time of day and an offset from
 * UTC may follow. With an empty format the text is a time of day alone. */
bool farout_time_parse(struct text text, const char *date_format, struct instant *instant);
/* The same for a date that is written as 2024-03-01, and is in the calendar. */
bool farout_time_parse_iso(struct text text, struct instant *instant);

#endif
