/* Writes numbers, and escapes text for terminals and for CSV. */
#include "base/text/escape.h"

#include "base/text/decimal.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

void farout_put_integer(struct sink *sink, int64_t value)
{
    size_t length = farout_decimal_integer(value, sink_room(sink, DECIMAL_SIZE));
    sink->used += length;
}

void farout_put_real(struct sink *sink, double value)
{
    size_t length = farout_decimal_real(value, sink_room(sink, DECIMAL_SIZE));
    sink->used += length;
}

/* A whole number divided by an exact power of ten is the float64 nearest to that decimal, and so is
 * written in no more digits. A value too small for the exact powers stays as it is. */
double farout_rounded(double value, int digits)
{
    double size = fabs(value), least = 1, scale = 1;
    for (int i = 1; i < digits; i++)
        least *= 10;
    while (size * scale < least && scale < 1e22)
        scale *= 10;
    return size * scale < least ? value : round(value * scale) / scale;
}

int farout_digits_apart(double a, double b, int least)
{
    int digits = 3;
    double gap = fabs(a - b);
    for (; gap > 0 && gap < fabs(a) && digits < DBL_DIG; digits++)
        gap *= 10;
    return digits > least ? digits : least;
}

/* The main blocks of accents and of wide characters; wcwidth would need a locale. */
static size_t columns_taken(uint32_t code)
{
    if (code_within(code, 0x300, 0x36f) || code_within(code, 0x200b, 0x200f) ||
        code_within(code, 0xfe00, 0xfe0f))
        return 0;
    bool wide = code_within(code, 0x2e80, 0xa4cf) || code_within(code, 0xac00, 0xd7a3) ||
                code_within(code, 0xff01, 0xff60) || code_within(code, 0x1f300, 0x1faff) ||
                code_within(code, 0x20000, 0x3fffd);
    return wide ? 2 : 1;
}

size_t farout_put_escape(struct sink *sink, char letter, int digits, uint32_t code)
{
    char text[16];
    size_t length = (size_t)snprintf(text, sizeof text, "\\%c%0*" PRIx32, letter, digits, code);
    farout_sink_bytes(sink, text, length);
    return length;
}

size_t farout_put_visible(struct sink *sink, const char *text, size_t length)
{
    size_t columns = 0;
    for (const char *end = text + length; text < end;) {
        const char *start = text;
        uint32_t code = farout_next_character(&text, end);
        if (needs_escape(code, text - start)) {
            columns += code < 0x100 ? farout_put_escape(sink, 'x', 2, code)
                                    : farout_put_escape(sink, 'u', 4, code);
        } else {
            farout_sink_bytes(sink, start, (size_t)(text - start));
            columns += columns_taken(code);
        }
    }
    return columns;
}

void farout_put_csv_text(struct sink *sink, const char *text, size_t length, bool quoted,
                         bool neutralised, bool terminal)
{
    sink_repeat(sink, '"', quoted);
    sink_repeat(sink, '\'', neutralised);
    for (const char *end = text + length, *next; text < end; text = next) {
        const char *quote = memchr(text, '"', (size_t)(end - text));
        next = quote ? quote + 1 : end;
        if (terminal)
            farout_put_visible(sink, text, (size_t)(next - text));
        else
            farout_sink_bytes(sink, text, (size_t)(next - text));
        sink_repeat(sink, '"', quote != NULL);
    }
    sink_repeat(sink, '"', quoted);
}
