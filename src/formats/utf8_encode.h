/* One code point as UTF-8. */
#ifndef FAROUT_FORMATS_UTF8_ENCODE_H
#define FAROUT_FORMATS_UTF8_ENCODE_H

#include <stddef.h>
#include <stdint.h>

/* Writes up to four bytes and returns how many. What is no character becomes U+FFFD. */
static inline size_t utf8_encode(uint32_t code, char *out)
{
    static const uint8_t leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
        code = 0xfffd;
    size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)(leads[length] | code);
    return length;
}

#endif
