/* The grammar of delimited text. A quote is special only at the start of a field. */
#include "formats/csv/fields.h"

#include "base/numbers.h"
#include "base/text/number.h"

static const char *find(const char *start, const char *end, char byte)
{
    return memchr(start, byte, (size_t)(end - start));
}

/* The quote that closes the one at `open`, or NULL. */
static const char *closing_quote(const char *open, const char *end, bool *doubled)
{
    for (const char *at = open + 1; (at = find(at, end, '"')); at += 2) {
        if (at + 1 == end || at[1] != '"')
            return at;
        *doubled = true;
    }
    return NULL;
}

const char *farout_field_read(const char *at, const char *end, char delimiter,
                              struct text_field *field)
{
    const char *start = at = skip_blanks(at, delimiter);
    *field = (struct text_field){.text = {start, 0}};
    if (*at == '"') {
        bool doubled = false;
        const char *close = closing_quote(at, end, &doubled);
        const char *next = close ? end_field(close + 1, delimiter, &field->last) : NULL;
        if (next) {
            field->text = (struct text){at + 1, (size_t)(close - at - 1)};
            field->quoted = true;
            field->doubled = doubled;
            return next;
        }
        /* As in "Big" Joe, the quotes are part of the text. */
        field->broken = !close || find(at, close, '\n');
        at = field->broken ? at : close;
    }
    char other = delimiter == BLANKS ? '\t' : delimiter;
    while (*at != delimiter && *at != '\n' && *at != other)
        at++;
    field->text = farout_text_trim((struct text){start, (size_t)(at - start)});
    return end_field(at, delimiter, &field->last);
}

void farout_text_undouble(struct text *text)
{
    char *bytes = (char *)text->bytes;
    size_t length = 0;
    for (size_t i = 0; i < text->length; i++) {
        bytes[length++] = bytes[i];
        i += bytes[i] == '"';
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
        bool doubled;
        if ((*record <= '#' && starts_with_hash(record, delimiter)) ||
            !opens_field(record, quote, delimiter))
            at = quote;
        else if (!(at = closing_quote(quote, end, &doubled)))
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

void farout_mend_line_ends(char *start, char *end)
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
