/* Text in the encodings that files really use, as UTF-8. */
#ifndef FAROUT_BASE_TEXT_UTF8_H
#define FAROUT_BASE_TEXT_UTF8_H

#include "formats/values.h"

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
