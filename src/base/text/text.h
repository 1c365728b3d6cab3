/* Text that is counted and not terminated, and lists of it. */
#ifndef FAROUT_BASE_TEXT_TEXT_H
#define FAROUT_BASE_TEXT_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Bytes that need not end in a NUL. */
struct text {
    const char *bytes;
    size_t length;
};

static inline struct text text_of(const char *string)
{
    return (struct text){string, strlen(string)};
}

static inline bool text_is(struct text text, const char *string)
{
    return text.length == strlen(string) &&
           (!text.length || !memcmp(text.bytes, string, text.length));
}

/* Whether `text` equals the lower-case ASCII `word` in any letter case. */
bool farout_text_is_any_case(struct text text, const char *word);

/* Stores hold these, so it never changes. */
uint64_t farout_text_hash(struct text text);

/* The text without the blanks and line ends around it. */
struct text farout_text_trim(struct text text);

/* Takes the next item, trimmed, off a comma-separated list. `*list` is NULL after the last. */
struct text farout_list_next(const char **list);

/* Whether the text, trimmed, is an item of the list, which may be NULL. */
bool farout_list_has(const char *list, struct text text);

#endif
