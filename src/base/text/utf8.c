/* UTF-16 is converted as a stream. Windows-1252 is converted cell by cell, because the first byte
 * that gives it away may come anywhere in a file. */
#include "base/text/utf8.h"

#include "base/numbers.h"
#include "io/stream.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

enum { EXCERPT_BYTES = 40 };

static bool is_utf8(struct text text)
{
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    for (size_t i = 0; i < text.length;) {
        uint32_t code = (unsigned char)text.bytes[i++];
        if (code < 0x80)
            continue;
        size_t more = (size_t)(code >= 0xc0) + (code >= 0xe0) + (code >= 0xf0);
        if (more == 0 || code > 0xf4 || more > text.length - i)
            return false;
        code &= 0x3fU >> more;
        for (size_t last = i + more; i < last; i++) {
            if ((text.bytes[i] & 0xc0) != 0x80)
                return false;
            code = code << 6 | (text.bytes[i] & 0x3f);
        }
        if (code < smallest[more] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
            return false;
    }
    return true;
}

static bool is_open(iconv_t converter)
{
    return (intptr_t)converter != -1;
}

size_t farout_text_to_utf8(struct text text, char *out)
{
    if (is_utf8(text)) {
        if (text.length > 0)
            memcpy(out, text.bytes, text.length);
        return text.length;
    }
    iconv_t converter = iconv_open("UTF-8", "WINDOWS-1252");
    char *from = (char *)text.bytes, *to = out;
    size_t room = UTF8_GROWTH * text.length;
    /* Five bytes stand for no character in Windows-1252. */
    while (is_open(converter) && iconv(converter, &from, &text.length, &to, &room) == SIZE_MAX) {
        to = mempcpy(to, REPLACEMENT_CHARACTER, UTF8_GROWTH);
        room -= UTF8_GROWTH;
        from++;
        text.length--;
    }
    if (is_open(converter))
        iconv_close(converter);
    return (size_t)((char *)mempcpy(to, from, text.length) - out);
}

char *farout_text_copy(struct text text)
{
    char *copy = malloc((is_utf8(text) ? 1 : UTF8_GROWTH) * text.length + 1);
    if (copy)
        copy[farout_text_to_utf8(text, copy)] = '\0';
    return copy;
}

struct excerpt farout_excerpt(struct text text)
{
    struct text start = {text.bytes, min_size(text.length, EXCERPT_BYTES)};
    bool cut = start.length < text.length;
    while (cut && start.length > 0 && (text.bytes[start.length] & 0xc0) == 0x80)
        start.length--;
    struct excerpt excerpt = {{0}};
    size_t length = farout_text_to_utf8(start, excerpt.text);
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)excerpt.text[i] < ' ' || excerpt.text[i] == 0x7f)
            excerpt.text[i] = ' ';
    if (cut)
        memcpy(excerpt.text + length, "...", sizeof "...");
    return excerpt;
}

/* ---- UTF-16 ---- */

enum { UTF16_BYTES = 8192 };

struct utf16 {
    iconv_t converter;
    size_t start, end; /* of what has been converted but not pulled */
    char converted[UTF16_BYTES / 2 * 3];
};

static farout_status convert_utf16(struct utf16 *state, struct stream *inner, farout_error *error)
{
    const char *bytes;
    size_t size;
    FAROUT_TRY(farout_stream_peek(inner, UTF16_BYTES, &bytes, &size, error));
    char *from = (char *)bytes, *to = state->converted;
    size_t left = size, room = sizeof state->converted;
    /* What stops the conversion midway is met again at the start of the next call. */
    if (iconv(state->converter, &from, &left, &to, &room) == SIZE_MAX && left == size)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s %s", farout_stream_name(inner),
                           errno == EINVAL ? "is truncated: it ends within a UTF-16 character"
                                           : "is not valid UTF-16; save it as UTF-8");
    farout_stream_skip(inner, size - left);
    state->start = 0;
    state->end = (size_t)(to - state->converted);
    return FAROUT_OK;
}

static farout_status pull_utf16(void *context, struct stream *inner, void *buffer, size_t size,
                                size_t *got, farout_error *error)
{
    struct utf16 *state = context;
    if (state->start == state->end)
        FAROUT_TRY(convert_utf16(state, inner, error));
    *got = min_size(size, state->end - state->start);
    memcpy(buffer, state->converted + state->start, *got);
    state->start += *got;
    return FAROUT_OK;
}

static void free_utf16(void *context)
{
    struct utf16 *state = context;
    iconv_close(state->converter);
    free(state);
}

/* UTF-16 starts with a byte-order mark, or with two characters whose high bytes are zero. */
static const char *utf16_name(const char *head, size_t size)
{
    if (size >= 2 && (memcmp(head, "\xff\xfe", 2) == 0 || memcmp(head, "\xfe\xff", 2) == 0))
        return *head == '\xff' ? "UTF-16LE" : "UTF-16BE";
    if (size >= 4 && !head[0] != !head[1] && !head[0] == !head[2] && !head[1] == !head[3])
        return *head ? "UTF-16LE" : "UTF-16BE";
    return NULL;
}

static farout_status start_utf16(struct stream *stream, const char *name, farout_error *error)
{
    static const struct filter filter = {pull_utf16, free_utf16};
    struct utf16 *state = calloc(1, sizeof *state);
    if (!state)
        return FAROUT_FAIL_MEMORY(error);
    state->converter = iconv_open("UTF-8", name);
    if (is_open(state->converter))
        return farout_stream_filter(stream, &filter, state, error);
    int cause = errno;
    free(state);
    return FAROUT_FAIL_IO(error, cause, "cannot convert %s from UTF-16",
                          farout_stream_name(stream));
}

farout_status farout_stream_decode_text(struct stream *stream, farout_error *error)
{
    const char *head;
    size_t size, mark = strlen(BYTE_ORDER_MARK);
    FAROUT_TRY(farout_stream_peek(stream, 4, &head, &size, error));
    const char *name = utf16_name(head, size);
    if (name)
        FAROUT_TRY(start_utf16(stream, name, error));
    for (;;) { /* a file saved by two tools in turn can have two marks */
        FAROUT_TRY(farout_stream_peek(stream, mark, &head, &size, error));
        if (size < mark || memcmp(head, BYTE_ORDER_MARK, mark) != 0)
            return FAROUT_OK;
        farout_stream_skip(stream, mark);
    }
}
