/* Reads the time of a row from one column, or from several such as a date and an hour. */
#ifndef FAROUT_TABLE_TIME_LAYOUT_H
#define FAROUT_TABLE_TIME_LAYOUT_H

#include "formats/times.h"
#include "source/source.h"

enum field_kind {
    FIELD_NUMBER,      /* in any unit */
    FIELD_DATE,        /* text in the field's format; a time of day may follow if it stands alone */
    FIELD_TIME_OF_DAY, /* 1:05 PM */
    FIELD_DURATION,    /* 25:00:05, or 1 days 01:00:05 */
    FIELD_HHMM,        /* the number 1305 for 13:05 */
    FIELD_HHMMSS,
    /* These are numbers too, in the order of enum time_part. A year needs a month after it. */
    FIELD_YEAR,
    FIELD_MONTH,
    FIELD_DAY,
    FIELD_HOUR,
    FIELD_MINUTE,
    FIELD_SECOND
};

/* A row's time is the sum of the fields, which come largest first. */
struct time_layout {
    struct time_field {
        size_t column;
        enum field_kind kind;
        const char *format; /* of a date, for strptime */
    } fields[PART_SECOND];
    size_t count;
};

/* `*kind` is CELL_NUMBER if the row has a time, CELL_MISSING if a field is missing, and CELL_WORD
 * if a field is not written as the layout says. */
farout_status farout_time_layout_read(const struct time_layout *layout, struct source *source,
                                      int64_t row, enum cell_kind *kind, struct instant *time,
                                      farout_error *error);

#endif
