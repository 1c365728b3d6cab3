/* Trims, compares, hashes and splits text. */
#include "base/text/text.h"

#include "base/numbers.h"

static bool is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

struct text farout_text_trim(struct text text)
{
    while (text.length > 0 && is_space(text.bytes[text.length - 1]))
        text.length--;
    while (text.length > 0 && is_space(*text.bytes))
        text = (struct text){text.bytes + 1, text.length - 1};
    return text;
}

bool farout_text_is_any_case(struct text text, const char *word)
{
    for (size_t i = 0; i < text.length; i++) {
        char c = text.bytes[i];
        if (!word[i] || (c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) != word[i])
            return false;
    }
    return !word[text.length];
}

uint64_t farout_text_hash(struct text text)
{
    uint64_t hash = text.length;
    for (size_t i = 0; i < text.length; i++)
        hash = random_bits(hash ^ (unsigned char)text.bytes[i]);
    return hash;
}

struct text farout_list_next(const char **list)
{
    struct text item = {*list, strcspn(*list, ",")};
    *list = (*list)[item.length] ? *list + item.length + 1 : NULL;
    return farout_text_trim(item);
}

bool farout_list_has(const char *list, struct text text)
{
    while (list) {
        struct text item = farout_list_next(&list), wanted = farout_text_trim(text);
        if (item.length == wanted.length &&
            (item.length == 0 || memcmp(item.bytes, wanted.bytes, item.length) == 0))
            return true;
    }
    return false;
}
