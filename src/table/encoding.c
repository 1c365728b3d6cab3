/* UTF-16 is converted as a stream. Windows-1252 is converted cell by cell, because the first byte
 * that gives it away may come anywhere in a file. */
#include "table/encoding.h"

#include "base/numbers.h"
#include "table/formats/utf8.h"
#include "table/stream.h"

#include <stdlib.h>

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

size_t farout_text_to_utf8(struct text text, char *out)
{
    static const uint16_t from_0x80[32] = {
        0x20ac, 0x0081, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
        0x2039, 0x0152, 0x008d, 0x017d, 0x008f, 0x0090, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0x009d, 0x017e, 0x0178};
    if (is_utf8(text)) {
        if (text.length > 0)
            memcpy(out, text.bytes, text.length);
        return text.length;
    }
    size_t length = 0;
    for (size_t i = 0; i < text.length; i++) {
        uint32_t code = (unsigned char)text.bytes[i];
        length +=
            utf8_encode(code >= 0x80 && code < 0xa0 ? from_0x80[code - 0x80] : code, out + length);
    }
    return length;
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
    bool big_endian;
    size_t start, end; /* of what has been converted but not pulled */
    char converted[UTF16_BYTES / 2 * 3];
};

static uint32_t code_unit(const char *bytes, bool big_endian)
{
    return (uint32_t)(unsigned char)bytes[!big_endian] << 8 | (unsigned char)bytes[big_endian];
}

static farout_status convert_utf16(struct utf16 *state, struct stream *inner, farout_error *error)
{
    const char *bytes;
    size_t size, used = 0;
    FAROUT_TRY(farout_stream_peek(inner, UTF16_BYTES, &bytes, &size, error));
    if (size == 1)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s is truncated: it ends within a UTF-16 character",
                           farout_stream_name(inner));
    /* Unless the stream ends here, leave the last unit for the pair that it may begin. */
    size_t stop = size == UTF16_BYTES ? size - 2 : size;
    state->start = state->end = 0;
    for (; used + 2 <= stop; used += 2) {
        uint32_t code = code_unit(bytes + used, state->big_endian);
        uint32_t next = used + 4 <= size ? code_unit(bytes + used + 2, state->big_endian) : 0;
        if (code >> 10 == 0xd800 >> 10 && next >> 10 == 0xdc00 >> 10) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
            used += 2;
        }
        state->end += utf8_encode(code, state->converted + state->end);
    }
    farout_stream_skip(inner, used);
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

/* With no mark, UTF-16 shows by the zero bytes of its first ASCII characters. */
static bool starts_utf16(const char *head, size_t size, bool big_endian)
{
    if (size >= 2 && code_unit(head, big_endian) == 0xfeff)
        return true;
    for (size_t i = 0; i + 2 <= size; i += 2)
        if (code_unit(head + i, big_endian) < '\t' || code_unit(head + i, big_endian) > 0xff)
            return false;
    return size >= 4;
}

farout_status farout_stream_decode_text(struct stream *stream, farout_error *error)
{
    static const struct filter filter = {pull_utf16, free};
    const char *head;
    size_t size;
    FAROUT_TRY(farout_stream_peek(stream, 16, &head, &size, error));
    bool big_endian = starts_utf16(head, size, true);
    if (big_endian || starts_utf16(head, size, false)) {
        struct utf16 *state = calloc(1, sizeof *state);
        if (!state)
            return FAROUT_FAIL_MEMORY(error);
        state->big_endian = big_endian;
        FAROUT_TRY(farout_stream_filter(stream, &filter, state, error));
    }
    for (;;) { /* a file saved by two tools in turn can have two marks */
        FAROUT_TRY(farout_stream_peek(stream, 3, &head, &size, error));
        if (size < 3 || memcmp(head, "\xef\xbb\xbf", 3) != 0)
            return FAROUT_OK;
        farout_stream_skip(stream, 3);
    }
}
