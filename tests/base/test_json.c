/* The JSON writer's separators, indentation and escapes. */
#include "base/text/json.h"
#include "check.h"

#include <math.h>

static void put_nested(struct json *json, const void *indented)
{
    farout_json_object(json, NULL);
    if (indented)
        farout_json_indent(json);
    farout_json_array(json, "empty");
    farout_json_end(json);
    farout_json_array(json, "values");
    farout_json_integer(json, NULL, -1);
    farout_json_rounded(json, NULL, 0.126, 2);
    farout_json_newline(json);
    farout_json_real(json, NULL, NAN);
    farout_json_real(json, NULL, -INFINITY);
    farout_json_end(json);
    farout_json_bool(json, "last", true);
    farout_json_end(json);
}

static void put_string(struct json *json, const void *string)
{
    farout_json_string(json, NULL, string);
}

static void check_output(struct json style, json_fn *put, const void *context, const char *expected)
{
    char text[256] = "";
    struct sink sink = {.memory = text};
    style.sink = &sink;
    put(&style, context);
    farout_sink_drain(&sink);
    CHECK_TEXT(text, expected);
}

int main(void)
{
    check_output((struct json){0}, put_nested, NULL,
                 "{\"empty\":[],\"values\":[-1,0.13,\nnull,-1e999],\"last\":true}");
    check_output((struct json){.spaced = true}, put_nested, "",
                 "{\n  \"empty\": [],\n  \"values\": [-1, 0.13,\nnull, -1e999],\n"
                 "  \"last\": true\n}");

    const char *awkward = "\"\\<\n\xc3\xa9\xff";
    check_output((struct json){0}, put_string, awkward, "\"\\\"\\\\<\\u000a\xc3\xa9\\u00ff\"");
    check_output((struct json){.in_xml = true}, put_string, awkward,
                 "\"\\u0022\\u005c\\u003c\\u000a\xc3\xa9\\u00ff\"");
    return 0;
}
