/* Takes the values off a line of an ARFF file. */
#ifndef FAROUT_FORMATS_ARFF_ARFF_LINE_H
#define FAROUT_FORMATS_ARFF_ARFF_LINE_H

#include "formats/values.h"

struct arff_line {
    struct text rest;
    char *unquoted;   /* room for the quoted values, which take no more than the line */
    bool is_unclosed; /* a quote had no end */
};

struct arff_value {
    struct text text; /* without its quotes and escapes */
    bool is_quoted;
};

/* Each of these first steps over blanks. */

/* Whether only a comment is left, if anything. */
bool farout_arff_at_end(struct arff_line *line);
/* Takes `mark` if it comes next. */
bool farout_arff_take_mark(struct arff_line *line, char mark);
/* Takes a quoted value, or else all up to a comment or one of `ends`. */
struct arff_value farout_arff_take_value(struct arff_line *line, const char *ends);

#endif
