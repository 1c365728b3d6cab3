/* The lines of a text stream, whether they end in LF, CRLF or CR. */
#ifndef FAROUT_FORMATS_LINES_H
#define FAROUT_FORMATS_LINES_H

#include "formats/reader.h"

/* Starts as {stream}. */
struct lines {
    struct stream *stream;
    int64_t number;  /* of the line last given, from 1 */
    bool terminated; /* whether that line had an end */

    struct text window; /* peeked from the stream */
    size_t last, next;  /* where in the window that line and the next one start */
    bool is_final;      /* the window reaches the end of the stream */
};

/* The line, without its end, stays valid until the next call. `line->bytes` is NULL at the end. */
farout_status farout_lines_next(struct lines *lines, struct text *line, farout_error *error);

/* Puts back the line last given, and leaves the stream at that line's start. */
void farout_lines_return(struct lines *lines);

/* Takes the first line off `text`. */
struct text farout_line_take(struct text *text);

/* Takes the first run of bytes that are not `separators` off `text`. It is empty at the end. */
struct text farout_token_take(struct text *text, const char *separators);

/* For recognising a format: the start of a file without a byte-order mark or leading blank lines,
 * and with the ASCII of UTF-16 as single bytes. */
struct text farout_plain_head(const char *head, size_t size, char out[FORMAT_HEAD_BYTES]);

#endif
