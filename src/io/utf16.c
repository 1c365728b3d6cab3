/* Converts a stream of UTF-16 to UTF-8, and drops byte-order marks. */
#include "base/numbers.h"
#include "io/filter.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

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
    if ((intptr_t)state->converter != -1)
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
