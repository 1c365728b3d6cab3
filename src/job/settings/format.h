/* The options that say how files are read. A text that was not given is NULL. */
#ifndef FAROUT_JOB_SETTINGS_FORMAT_H
#define FAROUT_JOB_SETTINGS_FORMAT_H

#include <stdint.h>

enum header_choice { HEADER_GUESS, HEADER_YES, HEADER_NO };
enum decimal_mark { DECIMAL_GUESS, DECIMAL_POINT, DECIMAL_COMMA };

struct format_settings {
    char *format, *dataset;
    char delimiter; /* 0 when not given; ' ' stands for runs of blanks */
    enum header_choice header;
    enum decimal_mark decimal;
    int64_t skip_lines;
    char *na; /* more marks of a missing value, separated by commas */
};

#endif
