/* Reads "index_columns" in pandas' JSON metadata. It lists the names of fields, and objects for
 * the ranges that have no field. */
#include "formats/arrow/pandas.h"

#include "base/text/utf8.h"

#include <stdlib.h>

#define KEY "\"index_columns\":"
#define UNNAMED_IN_PANDAS "__index_level_"
#define UNNAMED_IN_DASK "__null_dask_index__"

enum { HEX_DIGITS = 4, HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATE_BITS = 10 };

/* Gives NUL at the end. */
static char take(struct text *json)
{
    if (json->length == 0)
        return '\0';
    json->length--;
    return *json->bytes++;
}

static uint32_t take_hex(struct text *json)
{
    char digits[HEX_DIGITS + 1] = "";
    for (size_t i = 0; i < HEX_DIGITS; i++)
        digits[i] = take(json);
    return (uint32_t)strtoul(digits, NULL, 16);
}

/* Takes what follows a backslash, and gives the character that it stands for. */
static uint32_t take_escape(struct text *json)
{
    static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
    char letter = take(json);
    const char *known = strchr(letters, letter);
    if (letter != 'u')
        return (unsigned char)(known ? controls[known - letters] : letter);
    uint32_t code = take_hex(json);
    if (code < HIGH_SURROGATE || code >= LOW_SURROGATE || take(json) != '\\' || take(json) != 'u')
        return code;
    uint32_t low = take_hex(json) % (1 << SURROGATE_BITS);
    return 0x10000 + ((code - HIGH_SURROGATE) << SURROGATE_BITS) + low;
}

/* Takes the rest of a string whose opening quote has been taken, and compares it with `name`. */
static bool take_string(struct text *json, const char *name)
{
    bool is_equal = true;
    for (char byte; (byte = take(json)) && byte != '"';) {
        char character[4] = {byte};
        size_t length = byte == '\\' ? utf8_encode(take_escape(json), character) : 1;
        is_equal = is_equal && *character && strncmp(name, character, length) == 0;
        name += is_equal ? length : 0;
    }
    return is_equal && !*name;
}

struct text farout_pandas_index_list(struct text metadata)
{
    const char *end = metadata.bytes + metadata.length;
    const char *key = memmem(metadata.bytes, metadata.length, KEY, strlen(KEY));
    const char *bracket = key ? memchr(key, '[', (size_t)(end - key)) : NULL;
    return bracket ? (struct text){bracket + 1, (size_t)(end - bracket - 1)} : text_of("");
}

bool farout_pandas_is_index(struct text list, const char *field)
{
    int depth = 0;
    for (char byte; depth >= 0 && (byte = take(&list));) {
        if (byte == '"' && take_string(&list, field) && depth == 0)
            return true;
        depth += (byte == '[' || byte == '{') - (byte == ']' || byte == '}');
    }
    return strncmp(field, UNNAMED_IN_PANDAS, strlen(UNNAMED_IN_PANDAS)) == 0 ||
           strcmp(field, UNNAMED_IN_DASK) == 0;
}
