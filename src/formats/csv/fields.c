/* The grammar of delimited text. A quote is special only at the start of a field. */
#include "formats/csv/fields.h"

#include "base/numbers.h"
#include "base/text/number.h"

static const char *find(const char *start, const char *end, char byte)
{
    return memchr(start, byte, (size_t)(end - start));
}

/* The first quote from `at` on that is not doubled, or NULL. */
static inline const char *undoubled_quote(const char *at, const char *end, bool *escaped)
{
    for (; at; at = find(at + 2, end, '"')) {
        if (at + 1 == end || at[1] != '"')
            return at;
        *escaped = true;
    }
    return NULL;
}

/* MySQL and Spark write \" for a quote, but by the usual rule that ends a field such as "C:\".
 * Returns the closing quote if, within its line, the field makes more sense with backslashes. */
static const char *backslash_closing_quote(const char *open, const char *first_quote,
                                           const char *end, char delimiter)
{
    const char *line_end = find(open, end, '\n'), *at = open + 1;
    if (!line_end || line_end < first_quote)
        return NULL;
    bool last, doubled = false;
    const char *usual = undoubled_quote(first_quote, line_end, &doubled);
    if (usual && doubled && usual[-1] != '\\' && end_field(usual + 1, delimiter, &last))
        return NULL;
    while (at < line_end && *at != '"')
        at += *at == '\\' ? 2 : 1;
    return at < line_end && at > first_quote && end_field(at + 1, delimiter, &last) ? at : NULL;
}

/* The quote that closes the one at `open`, or NULL. */
static inline const char *closing_quote(const char *open, const char *end, char delimiter,
                                        bool *escaped)
{
    const char *first = find(open + 1, end, '"');
    const char *close =
        first && first[-1] == '\\' ? backslash_closing_quote(open, first, end, delimiter) : NULL;
    *escaped = close != NULL;
    return close ? close : undoubled_quote(first, end, escaped);
}

const char *farout_field_read(const char *at, const char *end, char delimiter,
                              struct text_field *field)
{
    const char *start = at = skip_blanks(at, delimiter);
    *field = (struct text_field){.text = {start, 0}};
    if (*at == '"') {
        bool escaped;
        const char *close = closing_quote(at, end, delimiter, &escaped);
        const char *next = close ? end_field(close + 1, delimiter, &field->last) : NULL;
        if (next) {
            field->text = (struct text){at + 1, (size_t)(close - at - 1)};
            field->quoted = true;
            field->escaped = escaped;
            return next;
        }
        /* As in "Big" Joe, the quotes are part of the text. */
        field->broken = !close || find(at, close, '\n') || close[-1] == '\\';
        at = field->broken ? at : close;
    }
    char other = delimiter == BLANKS ? '\t' : delimiter;
    while (*at != delimiter && *at != '\n' && *at != other)
        at++;
    field->text = farout_text_trim((struct text){start, (size_t)(at - start)});
    return end_field(at, delimiter, &field->last);
}

void farout_text_unescape(struct text *text)
{
    char *bytes = (char *)text->bytes;
    const char *end = bytes + text->length, *quote = find(bytes, end, '"');
    if (!quote)
        return;
    char escape = quote + 1 < end && quote[1] == '"' ? '"' : '\\';
    size_t length = 0;
    for (const char *at = bytes; at < end; at++) {
        at += *at == escape && at + 1 < end && at[1] == '"';
        bytes[length++] = *at;
    }
    memset(bytes + length, '"', text->length - length); /* no line feed is left twice */
    text->length = length;
}

const char *farout_line_end(const char *at, const char *end)
{
    const char *feed = find(at, end, '\n');
    return feed ? feed + 1 : end;
}

/* The start of the line that `at` is in, if that is after `start`; otherwise `fallback`. */
static const char *line_start(const char *start, const char *at, const char *fallback)
{
    const char *feed = memrchr(start, '\n', (size_t)(at - start));
    return feed ? feed + 1 : fallback;
}

static bool opens_field(const char *record, const char *quote, char delimiter)
{
    const char *at = quote;
    while (at > record && is_blank(at[-1], delimiter))
        at--;
    return at == record || at[-1] == delimiter || (delimiter == BLANKS && at < quote);
}

const char *farout_records_end(const char *start, const char *end, char delimiter)
{
    const char *record = start, *at = start; /* `at` is outside quotes, and within `record` */
    for (const char *quote; (quote = find(at, end, '"'));) {
        if (quote - at > 1 || *at == '\n')
            record = line_start(at, quote, record);
        bool escaped;
        if ((*record <= '#' && starts_with_hash(record, delimiter)) ||
            !opens_field(record, quote, delimiter))
            at = quote;
        else if (!(at = closing_quote(quote, end, delimiter, &escaped)))
            return record;
        at++;
    }
    return line_start(at, end, record);
}

size_t farout_count_lines(const char *start, const char *end)
{
    size_t lines = 0;
    while (start < end) { /* a byte-wide counter lets the loop use whole vectors */
        size_t size = min_size((size_t)(end - start), 240);
        unsigned char feeds = 0;
        for (size_t i = 0; i < size; i++)
            feeds += start[i] == '\n';
        lines += feeds;
        start += size;
    }
    return lines;
}

void farout_normalize_line_ends(char *start, char *end)
{
    for (char *at = start; (at = memchr(at, '\r', (size_t)(end - at)));) {
        char *run = at; /* some programs end a line with CR CR LF */
        while (at < end && *at == '\r')
            at++;
        if (at < end && *at != '\n')
            memset(run, '\n', (size_t)(at - run));
    }
}

bool farout_line_is_empty(const char *line, char delimiter)
{
    while (*line != '\n' &&
           (*line == delimiter || is_blank(*line, delimiter) || *line == END_OF_FILE_MARK))
        line++;
    return *line == '\n';
}

bool farout_line_has_delimiter(const char *line, char delimiter)
{
    return delimiter != NO_DELIMITER && *skip_blanks(line, delimiter) == delimiter;
}

const char *farout_last_line(const char *start, const char *end)
{
    return line_start(start, end - 1, start);
}
