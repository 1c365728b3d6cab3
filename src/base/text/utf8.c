/* Windows-1252 is converted cell by cell, because the first byte that gives it away may come
 * anywhere in a file. */
#include "base/text/utf8.h"

#include "base/numbers.h"

#include <iconv.h>
#include <stdlib.h>

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

enum { EXCERPT_BYTES = 40 };

uint32_t farout_next_character(const char **text, const char *end)
{
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    uint32_t lead = (unsigned char)*(*text)++;
    if (!code_within(lead, 0xc2, 0xf4))
        return lead;
    int extra = 1 + (lead >= 0xe0) + (lead >= 0xf0);
    if (end - *text < extra)
        return lead;
    uint32_t code = lead & (0x3fU >> extra);
    for (int i = 0; i < extra; i++) {
        uint32_t byte = (unsigned char)(*text)[i];
        if (!code_within(byte, 0x80, 0xbf))
            return lead;
        code = code << 6 | (byte & 0x3f);
    }
    if (!code_within(code, smallest[extra], 0x10ffff) || code_within(code, 0xd800, 0xdfff))
        return lead;
    *text += extra;
    return code;
}

static bool is_utf8(struct text text)
{
    for (const char *at = text.bytes, *end = at + text.length; at < end;) {
        const char *start = at;
        if (farout_next_character(&at, end) >= 0x80 && at == start + 1)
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
