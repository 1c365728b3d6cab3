/* Writes numbers, and text that came from the input, which may hold any bytes. */
#ifndef FAROUT_BASE_TEXT_ESCAPE_H
#define FAROUT_BASE_TEXT_ESCAPE_H

#include "base/text/sink.h"
#include "base/text/utf8.h"

void farout_put_integer(struct sink *sink, int64_t value);
void farout_put_real(struct sink *sink, double value);

/* Rounds to `digits` significant digits, but never before the decimal point. */
double farout_rounded(double value, int digits);
/* How many significant digits, `least` or more, it takes to show how two values differ. */
int farout_digits_apart(double a, double b, int least);

/* Control characters, the marks that reverse the direction of text, and bytes that are not UTF-8.
 * `bytes` is the length of the character's encoding. */
static inline bool needs_escape(uint32_t code, ptrdiff_t bytes)
{
    return code < 0x20 || code_within(code, 0x7f, 0x9f) || code_within(code, 0x2028, 0x202e) ||
           code_within(code, 0x2066, 0x2069) || (code >= 0x80 && bytes == 1);
}

/* Writes a backslash, `letter`, and `code` in hexadecimal. Returns the length. */
size_t farout_put_escape(struct sink *sink, char letter, int digits, uint32_t code);

/* Spells out, as \x1b or \u202e, whatever a terminal would obey rather than show. Returns about how
 * many columns the text takes. */
size_t farout_put_visible(struct sink *sink, const char *text, size_t length);

/* Writes a cell of CSV. If it is `neutralised`, a leading ' keeps a spreadsheet from running it as
 * a formula. For a `terminal` it is escaped as by farout_put_visible. */
void farout_put_csv_text(struct sink *sink, const char *text, size_t length, bool quoted,
                         bool neutralised, bool terminal);

#endif
