/* Text in the encodings that files really use, as UTF-8. */
#ifndef FAROUT_BASE_TEXT_UTF8_H
#define FAROUT_BASE_TEXT_UTF8_H

#include "base/text/text.h"

static inline bool code_within(uint32_t code, uint32_t first, uint32_t last)
{
    return code >= first && code <= last;
}

/* Reads the UTF-8 character at `*text`, which is before `end`, and moves past it. A byte that
 * starts no character is read as Latin-1. */
uint32_t farout_next_character(const char **text, const char *end);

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

/* One byte becomes at most this many. */
enum { UTF8_GROWTH = 3 };

/* Copies text that is valid UTF-8, and converts any other from Windows-1252, which includes
 * Latin-1. Returns the length written. */
size_t farout_text_to_utf8(struct text text, char *out);

/* The same into a new string for free(), or NULL. */
char *farout_text_copy(struct text text);

/* The start of a text, fit to be quoted in a message. */
struct excerpt {
    char text[128];
};

struct excerpt farout_excerpt(struct text text);

#endif
