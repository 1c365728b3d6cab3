/* Writes JSON to a sink. */
#include "base/text/json.h"

#include "base/text/escape.h"

#include <math.h>

enum { INDENT = 2 };

static bool needs_escape_in_xml(uint32_t code, ptrdiff_t bytes)
{
    if (bytes > 1)
        return code == 0xfffe || code == 0xffff;
    return code < ' ' || code > '~' || strchr("\"\\<>&", (int)code);
}

static void put_quoted(const struct json *json, struct text text)
{
    struct sink *sink = json->sink;
    sink_char(sink, '"');
    for (const char *at = text.bytes, *end = at + text.length; at < end;) {
        const char *start = at;
        uint32_t code = farout_next_character(&at, end);
        if (json->in_xml ? needs_escape_in_xml(code, at - start) : needs_escape(code, at - start)) {
            farout_put_escape(sink, 'u', 4, code);
            continue;
        }
        if (code == '"' || code == '\\')
            sink_char(sink, '\\');
        while (start < at)
            sink_char(sink, *start++);
    }
    sink_char(sink, '"');
}

void farout_json_start_value(struct json *json, const char *key)
{
    struct sink *sink = json->sink;
    struct json_container *container = &json->open[json->depth];
    sink_repeat(sink, ',', container->has_values);
    if (container->indented || json->newline) {
        sink_char(sink, '\n');
        sink_repeat(sink, ' ', container->indented ? json->indent : 0);
    } else {
        sink_repeat(sink, ' ', container->has_values && json->spaced);
    }
    container->has_values = json->depth > 0;
    json->newline = false;
    if (!key)
        return;
    put_quoted(json, text_of(key));
    sink_char(sink, ':');
    sink_repeat(sink, ' ', json->spaced || container->indented);
}

/* ---- Containers ---- */

static void open_container(struct json *json, const char *key, char opener, char closer)
{
    farout_json_start_value(json, key);
    sink_char(json->sink, opener);
    json->open[++json->depth] = (struct json_container){.closer = closer};
}

void farout_json_object(struct json *json, const char *key)
{
    open_container(json, key, '{', '}');
}

void farout_json_array(struct json *json, const char *key)
{
    open_container(json, key, '[', ']');
}

void farout_json_end(struct json *json)
{
    struct json_container container = json->open[json->depth--];
    if (container.indented) {
        json->indent -= INDENT;
        sink_char(json->sink, '\n');
        sink_repeat(json->sink, ' ', json->indent);
    }
    sink_char(json->sink, container.closer);
}

void farout_json_indent(struct json *json)
{
    json->open[json->depth].indented = true;
    json->indent += INDENT;
}

void farout_json_newline(struct json *json)
{
    json->newline = true;
}

/* ---- Scalars ---- */

void farout_json_bool(struct json *json, const char *key, bool value)
{
    farout_json_start_value(json, key);
    sink_text(json->sink, value ? "true" : "false");
}

void farout_json_integer(struct json *json, const char *key, int64_t value)
{
    farout_json_start_value(json, key);
    farout_put_integer(json->sink, value);
}

void farout_json_real(struct json *json, const char *key, double value)
{
    farout_json_start_value(json, key);
    if (isfinite(value))
        farout_put_real(json->sink, value);
    else
        sink_text(json->sink, isnan(value) ? "null" : value > 0 ? "1e999" : "-1e999");
}

void farout_json_rounded(struct json *json, const char *key, double value, int digits)
{
    farout_json_real(json, key, farout_rounded(value, digits));
}

void farout_json_text(struct json *json, const char *key, struct text text)
{
    farout_json_start_value(json, key);
    put_quoted(json, text);
}

void farout_json_string(struct json *json, const char *key, const char *string)
{
    farout_json_text(json, key, text_of(string));
}

farout_status farout_json_to_string(json_fn *put, const void *context, char **string,
                                    farout_error *error)
{
    size_t size;
    struct sink sink = {.stream = open_memstream(string, &size)};
    if (!sink.stream)
        return FAROUT_FAIL_MEMORY(error);
    put(&(struct json){.sink = &sink, .spaced = true}, context);
    farout_sink_flush(&sink);
    bool whole = fclose(sink.stream) == 0 && !sink.failure && *string;
    return whole ? FAROUT_OK : FAROUT_FAIL_MEMORY(error);
}
