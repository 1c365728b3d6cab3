/* Recognises formats that farout does not read, so that they are not taken for delimited text. */
#ifndef FAROUT_FORMATS_UNSUPPORTED_H
#define FAROUT_FORMATS_UNSUPPORTED_H

#include <stddef.h>

/* Says what a file that starts with `head` is, and the way out, to follow "FILE is". Gives NULL if
 * it is none of them. */
const char *farout_unsupported_format(const char *head, size_t size);

#endif
