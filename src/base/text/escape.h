/* Writes numbers, and text that came from the input, which may hold any bytes. */
#ifndef FAROUT_BASE_TEXT_ESCAPE_H
#define FAROUT_BASE_TEXT_ESCAPE_H

#include "base/text/sink.h"
#include "base/text/utf8.h"

void farout_put_integer(struct sink *sink, int64_t value);
void farout_put_real(struct sink *sink, double value);

/* To `digits` significant digits, but with no whole digit lost. */
double farout_rounded(double value, int digits);
/* The digits, `least` or more, that show how two values differ. */
int farout_digits_apart(double a, double b, int least);

/* Spells out, as \x1b or \u202e, whatever a terminal would obey rather than show. Returns about how
 * many columns the text takes. */
size_t farout_put_visible(struct sink *sink, const char *text, size_t length);

/* A cell of CSV. A ' keeps a spreadsheet from running it, and a terminal gets it made visible. */
void farout_put_csv_text(struct sink *sink, const char *text, size_t length, bool quoted,
                         bool neutralised, bool terminal);

/* In quotes, and always valid JSON. */
void farout_put_json_text(struct sink *sink, const char *text, size_t length);
/* JSON has no infinity, but readers take 1e999 for it. NaN is null. */
void farout_put_json_real(struct sink *sink, double value);

#endif
