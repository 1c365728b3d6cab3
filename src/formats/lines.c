/* Cuts a window of peeked bytes into lines. */
#include "formats/lines.h"

#include "base/numbers.h"

#include <inttypes.h>
#include <string.h>

#define WINDOW_BYTES (16 * KIB)

struct text farout_line_take(struct text *text)
{
    struct text line = {text->bytes, 0};
    while (line.length < text->length && line.bytes[line.length] != '\n' &&
           line.bytes[line.length] != '\r')
        line.length++;
    size_t taken = min_size(line.length + 1, text->length);
    if (taken < text->length && !memcmp(line.bytes + line.length, "\r\n", 2))
        taken++;
    *text = (struct text){text->bytes + taken, text->length - taken};
    return line;
}

struct text farout_token_take(struct text *text, const char *separators)
{
    size_t start = 0;
    while (start < text->length && strchr(separators, text->bytes[start]))
        start++;
    size_t end = start;
    while (end < text->length && !strchr(separators, text->bytes[end]))
        end++;
    struct text token = {text->bytes + start, end - start};
    *text = (struct text){text->bytes + end, text->length - end};
    return token;
}

static farout_status slide(struct lines *lines, farout_error *error)
{
    size_t kept = lines->window.length - lines->next;
    if (kept > MAX_LINE_BYTES)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s, line %" PRId64 ": the line is longer than the limit of %zu MiB",
                           farout_stream_name(lines->stream), lines->number + 1,
                           MAX_LINE_BYTES / MIB);
    size_t size = clamp_size(2 * kept, WINDOW_BYTES, MAX_LINE_BYTES + WINDOW_BYTES);
    farout_stream_skip(lines->stream, lines->next);
    lines->last = lines->next = 0;
    FAROUT_TRY(farout_stream_peek(lines->stream, size, &lines->window.bytes, &lines->window.length,
                                  error));
    lines->is_final = lines->window.length < size;
    return FAROUT_OK;
}

farout_status farout_lines_next(struct lines *lines, struct text *line, farout_error *error)
{
    for (;;) {
        struct text rest = {0};
        *line = rest;
        if (lines->next < lines->window.length) {
            rest = (struct text){lines->window.bytes + lines->next,
                                 lines->window.length - lines->next};
            *line = farout_line_take(&rest);
        }
        /* A line, and its CRLF, is known to be whole only once a byte follows it. */
        if (rest.length || lines->is_final) {
            lines->last = lines->next;
            lines->next = lines->window.length - rest.length;
            lines->terminated = lines->next - lines->last > line->length;
            lines->number += line->bytes != NULL;
            return FAROUT_OK;
        }
        FAROUT_TRY(slide(lines, error));
    }
}

void farout_lines_return(struct lines *lines)
{
    farout_stream_skip(lines->stream, lines->last);
    *lines = (struct lines){lines->stream, .number = lines->number - (lines->next > lines->last)};
}

struct text farout_plain_head(const char *head, size_t size, char out[FORMAT_HEAD_BYTES])
{
    bool is_wide = size >= 2 && (!memcmp(head, "\xff\xfe", 2) || !memcmp(head, "\xfe\xff", 2));
    size_t mark = is_wide ? 2 : size >= 3 && !memcmp(head, "\xef\xbb\xbf", 3) ? 3 : 0;
    size_t length = 0;
    for (size_t i = mark; i < size && i < FORMAT_HEAD_BYTES; i++)
        if ((head[i] || !is_wide) && (length || !head[i] || !strchr(" \t\r\n", head[i])))
            out[length++] = head[i];
    return (struct text){out, length};
}
