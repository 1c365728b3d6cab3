/* Splits delimited text into records and fields. The text always ends in a line feed. */
#ifndef FAROUT_FORMATS_CSV_FIELDS_H
#define FAROUT_FORMATS_CSV_FIELDS_H

#include "formats/values.h"

/* Delimiters that stand for runs of blanks, and for a single column. */
#define BLANKS ' '
#define NO_DELIMITER '\n'

#define END_OF_FILE_MARK '\x1a' /* from DOS */

struct text_field {
    struct text text; /* without its quotes, or else without the blanks around it */
    bool quoted;
    bool escaped; /* `text` has "" or \" for each quote */
    bool broken; /* its quote is never closed, or is closed in mid-field by \" or on a later line */
    bool last;   /* of its record */
};

static inline bool is_blank(char c, char delimiter)
{
    return (c == ' ' || c == '\r' || c == '\t') && (c != delimiter || delimiter == BLANKS);
}

static inline const char *skip_blanks(const char *at, char delimiter)
{
    while (is_blank(*at, delimiter))
        at++;
    return at;
}

static inline bool starts_with_hash(const char *line, char delimiter)
{
    return *skip_blanks(line, delimiter) == '#';
}

/* Like the colour #ff0000 or the order #1001, and unlike most comments. */
static inline bool starts_like_a_label(const char *line)
{
    return line[0] == '#' && (unsigned char)line[1] >= '0';
}

/* If a field can end at `at`, returns the start of what follows it, and otherwise NULL. */
static inline const char *end_field(const char *at, char delimiter, bool *last)
{
    const char *next = skip_blanks(at, delimiter);
    *last = *next == '\n';
    if (*last || *next == delimiter)
        return next + 1;
    return delimiter == BLANKS && next > at ? next : NULL;
}

/* Reads the field at `at`, and returns the start of the next field or record. */
const char *farout_field_read(const char *at, const char *end, char delimiter,
                              struct text_field *field);

/* Turns each "" or \" of a quoted field's text into ", in place. */
void farout_text_unescape(struct text *text);

/* The start of the next line. */
const char *farout_line_end(const char *at, const char *end);

/* The end of the last whole record in [start, end), which need not end in a line feed. A line that
 * starts with #, after any blanks, is always a record of its own. */
const char *farout_records_end(const char *start, const char *end, char delimiter);

size_t farout_count_lines(const char *start, const char *end);

/* Turns each carriage return that ends a line by itself into a line feed. It leaves those at the
 * very end, whose follower is unknown. */
void farout_normalize_line_ends(char *start, char *end);

/* Whether the line holds nothing but blanks and delimiters. */
bool farout_line_is_empty(const char *line, char delimiter);

/* Whether a line that is empty in that sense has a delimiter other than blanks. */
bool farout_line_has_delimiter(const char *line, char delimiter);

/* The start of the last line of [start, end), which is not empty. */
const char *farout_last_line(const char *start, const char *end);

#endif
