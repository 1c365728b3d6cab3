/* ARFF's quotes, escapes and comments. */
#include "formats/arff/arff_line.h"

#include "base/text/number.h"

#define COMMENT '%'

static char take_byte(struct arff_line *line)
{
    line->rest.length--;
    return *line->rest.bytes++;
}

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t';
}

bool farout_arff_at_end(struct arff_line *line)
{
    while (line->rest.length && is_blank(*line->rest.bytes))
        take_byte(line);
    return line->rest.length == 0 || *line->rest.bytes == COMMENT;
}

bool farout_arff_take_mark(struct arff_line *line, char mark)
{
    return !farout_arff_at_end(line) && *line->rest.bytes == mark && take_byte(line);
}

static char unescaped(char letter)
{
    return (char)(letter == 'n' ? '\n' : letter == 'r' ? '\r' : letter == 't' ? '\t' : letter);
}

static struct text take_quoted(struct arff_line *line)
{
    const char *start = line->unquoted;
    char quote = take_byte(line);
    while (line->rest.length && *line->rest.bytes != quote) {
        char byte = take_byte(line);
        if (byte == '\\' && line->rest.length)
            byte = unescaped(take_byte(line));
        *line->unquoted++ = byte;
    }
    line->is_unclosed |= !farout_arff_take_mark(line, quote);
    return (struct text){start, (size_t)(line->unquoted - start)};
}

/* A percent sign within a word, as in 10%, starts no comment. */
static struct text take_plain(struct arff_line *line, const char *ends)
{
    const char *start = line->rest.bytes;
    for (char last = ' '; line->rest.length; last = take_byte(line)) {
        char byte = *line->rest.bytes;
        if ((byte && strchr(ends, byte)) || (byte == COMMENT && is_blank(last)))
            break;
    }
    return farout_text_trim((struct text){start, (size_t)(line->rest.bytes - start)});
}

struct arff_value farout_arff_take_value(struct arff_line *line, const char *ends)
{
    bool is_quoted =
        !farout_arff_at_end(line) && (*line->rest.bytes == '\'' || *line->rest.bytes == '"');
    return (struct arff_value){is_quoted ? take_quoted(line) : take_plain(line, ends), is_quoted};
}
