/* Reads the delimiter and the list of columns out of YAML, in block or flow style. Everything else,
 * such as the metadata, is only stepped over, so any YAML may stand there. */
#include "table/formats/ecsv_header.h"

#include "table/formats/utf8.h"
#include "table/number.h"

#include <stdlib.h>

#define BLANKS " \t\n"

struct parser {
    const char *yaml, *file;
    struct arena *arena;
    struct ecsv_header *header;
    farout_error *error;
};

static farout_status malformed(const struct parser *parser, const char *at)
{
    size_t line = 1;
    for (const char *byte = parser->yaml; byte < at; byte++)
        line += *byte == '\n';
    return FAROUT_FAIL(parser->error, FAROUT_ERROR_DATA,
                       "%s, line %zu: the list of columns in the ECSV header is malformed",
                       parser->file, line);
}

static bool is_blank(char byte)
{
    return byte && strchr(BLANKS, byte);
}

/* Steps over blanks, line ends and comments. */
static const char *skip_blanks(const char *at)
{
    while (*(at += strspn(at, BLANKS)) == '#')
        at += strcspn(at, "\n");
    return at;
}

/* ---- Scalars ---- */

/* Where the quoted scalar at `at` ends, after its quote; NULL if it never does. */
static const char *quoted_end(const char *at)
{
    for (char quote = *at++; *at; at++) {
        if (quote == '"' ? *at == '\\' && at[1] : *at == '\'' && at[1] == '\'')
            at++;
        else if (*at == quote)
            return at + 1;
    }
    return NULL;
}

/* Decodes what follows a backslash, which never takes more room than it had, and steps past it. */
static size_t unescape(const char **at, const char *end, char *out)
{
    char letter = *(*at)++;
    size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    if (digits && digits <= (size_t)(end - *at)) {
        char hex[9] = {0};
        memcpy(hex, *at, digits);
        *at += digits;
        return utf8_encode((uint32_t)strtoul(hex, NULL, 16), out);
    }
    if (letter == '\n') {
        *at += strspn(*at, " \t");
        return 0;
    }
    *out = (char)(letter == 't' ? '\t' : letter == 'n' ? '\n' : letter);
    return 1;
}

/* `value` is a scalar as written, possibly over several lines. */
static farout_status decode(const struct parser *parser, struct text value, const char **string)
{
    value = farout_text_trim(value);
    const char *at = value.bytes;
    const char *end = at + value.length;
    char quote = (char)(value.length && (*at == '"' || *at == '\'') ? *at : '\0');
    if (quote) {
        const char *close = quoted_end(at++);
        if (!close || close > end)
            return malformed(parser, at);
        end = close - 1;
    }

    char *out;
    FAROUT_TRY(ARENA_TAKE(parser->arena, out, value.length + 1, parser->error));
    for (*string = out; at < end;) {
        if (!quote && *at == ' ' && at[1] == '#')
            break;
        if (*at == '\n') {
            *out++ = ' ';
            at += strspn(at, BLANKS);
        } else if (quote == '"' && *at == '\\') {
            at++;
            out += unescape(&at, end, out);
        } else {
            at += quote == '\'' && *at == '\'';
            *out++ = *at++;
        }
    }
    return FAROUT_OK;
}

static farout_status set_attribute(const struct parser *parser, struct text key, struct text value)
{
    struct ecsv_column *column = &parser->header->columns[parser->header->count - 1];
    key = farout_text_trim(key);
    if (key.length > 2 && (*key.bytes == '"' || *key.bytes == '\''))
        key = (struct text){key.bytes + 1, key.length - 2};
    if (text_is(key, "name"))
        return decode(parser, value, &column->name);
    if (text_is(key, "datatype"))
        return decode(parser, value, &column->datatype);
    if (text_is(key, "subtype"))
        return decode(parser, value, &column->subtype);
    return FAROUT_OK;
}

static farout_status add_column(const struct parser *parser)
{
    struct ecsv_header *header = parser->header;
    struct ecsv_column *columns =
        farout_grow(parser->arena->budget, header->columns, &header->capacity, header->count + 1,
                    sizeof *columns, parser->error);
    if (!columns)
        return FAROUT_ERROR_MEMORY;
    header->columns = columns;
    header->count++;
    return FAROUT_OK;
}

/* ---- Flow style: {name: a, datatype: int64} ---- */

/* The comma or closing bracket that ends the value at `at`, or NULL. A quote counts only where a
 * scalar starts, as an apostrophe may stand within a plain one. */
static const char *flow_value_end(const char *at)
{
    size_t depth = 0;
    for (bool at_start = true; at && *at;) {
        if (at_start && (*at == '"' || *at == '\'')) {
            at = quoted_end(at);
            continue;
        }
        if (depth == 0 && strchr(",]}", *at))
            return at;
        if (at_start && *at == '!') { /* a tag */
            at += strcspn(at, BLANKS ",]}");
            continue;
        }
        depth += *at == '[' || *at == '{';
        depth -= *at == ']' || *at == '}';
        if (!is_blank(*at))
            at_start = strchr("[{,", *at) || (*at == ':' && is_blank(at[1]));
        at++;
    }
    return NULL;
}

static farout_status parse_flow_column(const struct parser *parser, const char **cursor)
{
    FAROUT_TRY(add_column(parser));
    const char *at = skip_blanks(*cursor + 1);
    while (*at != '}') {
        struct text key = {at, strcspn(at, ":,}")};
        const char *value = at + key.length + (at[key.length] == ':');
        const char *end = flow_value_end(value);
        if (!end || *end == ']')
            return malformed(parser, at);
        FAROUT_TRY(set_attribute(parser, key, (struct text){value, (size_t)(end - value)}));
        at = skip_blanks(end + (*end == ','));
    }
    *cursor = at + 1;
    return FAROUT_OK;
}

static farout_status parse_flow_list(const struct parser *parser, const char *at)
{
    for (at = skip_blanks(at + 1); *at == '{'; at = skip_blanks(at + (*at == ','))) {
        FAROUT_TRY(parse_flow_column(parser, &at));
        at = skip_blanks(at);
    }
    return *at == ']' ? FAROUT_OK : malformed(parser, at);
}

/* ---- Block style, where indentation shows what belongs to what ---- */

static size_t indent_of(const struct parser *parser, const char *at)
{
    const char *start = at;
    while (start > parser->yaml && start[-1] != '\n')
        start--;
    return (size_t)(at - start);
}

static bool is_item(const char *at)
{
    return *at == '-' && is_blank(at[1]);
}

/* Takes a key and its value, which runs on through every line that is indented further, and
 * through a list at the key's own indentation. */
static void take_pair(const struct parser *parser, const char **cursor, struct text *key,
                      struct text *value)
{
    const char *at = *cursor;
    size_t indent = indent_of(parser, at);
    *key = (struct text){at, strcspn(at, ":\n")};
    at += key->length + (at[key->length] == ':');
    *value = (struct text){at, 0};
    do {
        at += strcspn(at, "\n");
        value->length = (size_t)(at - value->bytes);
        at = skip_blanks(at);
    } while (*at && indent_of(parser, at) + is_item(at) > indent);
    *cursor = at;
}

static farout_status parse_block_column(const struct parser *parser, const char **cursor)
{
    FAROUT_TRY(add_column(parser));
    size_t indent = indent_of(parser, *cursor);
    while (**cursor && indent_of(parser, *cursor) == indent) {
        struct text key, value;
        take_pair(parser, cursor, &key, &value);
        FAROUT_TRY(set_attribute(parser, key, value));
    }
    return FAROUT_OK;
}

static farout_status parse_list(const struct parser *parser, struct text list)
{
    const char *end = list.bytes + list.length;
    const char *at = skip_blanks(list.bytes);
    if (*at == '[')
        return parse_flow_list(parser, at);
    for (; at < end; at = skip_blanks(at)) {
        if (!is_item(at))
            return malformed(parser, at);
        at = skip_blanks(at + 1);
        FAROUT_TRY(*at == '{' ? parse_flow_column(parser, &at) : parse_block_column(parser, &at));
    }
    return FAROUT_OK;
}

farout_status farout_ecsv_header_parse(const char *yaml, const char *file, struct arena *arena,
                                       struct ecsv_header *header, farout_error *error)
{
    const struct parser parser = {yaml, file, arena, header, error};
    *header = (struct ecsv_header){0};
    for (const char *at = skip_blanks(yaml); *at;) {
        if (*at == '%' || !strncmp(at, "---", 3)) {
            at = skip_blanks(at + strcspn(at, "\n"));
            continue;
        }
        struct text key, value;
        take_pair(&parser, &at, &key, &value);
        key = farout_text_trim(key);
        if (text_is(key, "delimiter"))
            FAROUT_TRY(decode(&parser, value, &header->delimiter));
        else if (text_is(key, "datatype") && header->count == 0)
            FAROUT_TRY(parse_list(&parser, value));
    }
    return FAROUT_OK;
}
