/* Parses the fields of a row's time, and adds them up. */
#include "table/time_layout.h"

#include <stdlib.h>
#include <time.h>

static bool parse_number(struct text text, enum notation notation, struct instant *instant)
{
    __int128_t whole;
    if (!farout_whole_parse(text, &whole) || whole != (int64_t)whole)
        return farout_cell_parse(text, notation, &instant->fraction) == CELL_NUMBER;
    instant->whole = (int64_t)whole;
    return true;
}

/* Takes a whole number of at most nine digits, with any blanks and sign before it. */
static bool take_integer(char **at, int64_t *number)
{
    const char *start = *at;
    *number = strtoll(start, at, 10);
    return *at > start && *number > -1000000000 && *number < 1000000000;
}

/* As pandas and Python write one: "2 days", "-1 days +23:59:55.5", "1 day, 0:00:05" or "24:00". */
static bool parse_duration(struct text text, struct instant *instant)
{
    char terminated[LONGEST_TIME + 1] = "", *at = terminated;
    int64_t number;
    if (text.length == 0 || text.length > LONGEST_TIME)
        return false;
    memcpy(terminated, text.bytes, text.length);
    if (!take_integer(&at, &number))
        return false;
    if (strncmp(at, " day", strlen(" day")) == 0) {
        instant->whole = number * DAY;
        at += strlen(" day");
        at += strspn(at, "s,");
        if (!*at)
            return true;
        if (!take_integer(&at, &number))
            return false;
    } else if (*terminated == '-') {
        return false;
    }
    instant->whole += 3600 * number;
    if (*at++ != ':' || !take_integer(&at, &number))
        return false;
    instant->whole += 60 * number;
    const char *end = terminated + text.length;
    return at == end || (*at == ':' && farout_number_scan(at + 1, end, &instant->fraction) == end);
}

/* Adds a field that is a number, if it is in the field's range. */
static bool add_number(enum field_kind kind, double value, struct instant *time)
{
    static const struct {
        double largest, seconds;
    } units[] = {
        [FIELD_HHMM] = {2400, 0},       [FIELD_HHMMSS] = {240000, 0}, [FIELD_YEAR] = {9999, 1},
        [FIELD_MONTH] = {12, 0},        [FIELD_DAY] = {1e7, DAY},     [FIELD_HOUR] = {24, 3600},
        [FIELD_MINUTE] = {24 * 60, 60}, [FIELD_SECOND] = {DAY, 1}};
    if (!(value >= 0 && value <= units[kind].largest) ||
        (kind < FIELD_HOUR && value != floor(value)))
        return false;
    int whole = (int)value;
    if (kind == FIELD_HHMM || kind == FIELD_HHMMSS) {
        whole *= kind == FIELD_HHMM ? 100 : 1;
        int hours = whole / 10000, minutes = whole / 100 % 100, seconds = whole % 100;
        time->whole += 3600 * hours + 60 * minutes + seconds;
        return minutes < 60 && seconds < 60;
    }
    if (kind == FIELD_MONTH) /* so far `time` holds the year's number */
        time->whole = timegm(
            &(struct tm){.tm_year = (int)time->whole - 1900, .tm_mon = whole - 1, .tm_mday = 1});
    time->whole += whole * (int64_t)units[kind].seconds;
    time->fraction += (value - whole) * units[kind].seconds;
    return true;
}

/* Beside other fields, a date must have no time of day, and a duration must fit in a day. */
static bool add_field(struct time_field field, bool alone, struct text text, enum notation notation,
                      struct instant *time)
{
    struct instant own = {0};
    bool valid;
    switch (field.kind) {
    case FIELD_NUMBER:
        return parse_number(text, notation, time);
    case FIELD_DATE:
        valid = farout_time_parse(text, field.format, &own) &&
                (alone || (own.whole % DAY == 0 && own.fraction == 0));
        break;
    case FIELD_TIME_OF_DAY:
        valid = farout_time_parse(text, "", &own);
        break;
    case FIELD_DURATION:
        valid = parse_duration(text, &own) && (alone || own.whole <= DAY);
        break;
    default:
        return farout_cell_parse(text, notation, &own.fraction) == CELL_NUMBER &&
               add_number(field.kind, own.fraction, time);
    }
    time->whole += own.whole;
    time->fraction += own.fraction;
    return valid;
}

farout_status farout_time_layout_read(const struct time_layout *layout, struct source *source,
                                      int64_t row, enum cell_kind *kind, struct instant *time,
                                      farout_error *error)
{
    *time = (struct instant){0};
    *kind = CELL_NUMBER;
    for (size_t i = 0; i < layout->count && *kind == CELL_NUMBER; i++) {
        struct time_field field = layout->fields[i];
        struct text text;
        FAROUT_TRY(farout_source_text(source, row, field.column, &text, error));
        text = farout_text_trim(text);
        enum notation notation = farout_source_notation(source, row, field.column);
        if (add_field(field, layout->count == 1, text, notation, time))
            continue;
        bool missing = farout_cell_parse(text, notation, &(double){0}) == CELL_MISSING ||
                       farout_text_is_any_case(text, "nat");
        *kind = missing ? CELL_MISSING : CELL_WORD;
    }
    return FAROUT_OK;
}
