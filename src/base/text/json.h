/* The JSON writer. It places the commas, brackets and quotes, and escapes any bytes to valid JSON.
 *
 * Each call adds one value to the innermost open container. `key` is the value's name in an object,
 * and NULL anywhere else. */
#ifndef FAROUT_BASE_TEXT_JSON_H
#define FAROUT_BASE_TEXT_JSON_H

#include "base/text/sink.h"
#include "base/text/text.h"

enum { JSON_MOST_DEPTH = 8 };

/* Set `sink` and the style, and zero the rest. */
struct json {
    struct sink *sink;
    bool spaced; /* a space follows each comma and colon */
    bool in_xml; /* strings also escape what XML would take as markup, or cannot hold */

    bool newline; /* the next value starts a line */
    size_t depth, indent;
    struct json_container {
        char closer;
        bool has_values, indented;
    } open[JSON_MOST_DEPTH + 1]; /* by depth; 0 is the top level, where nothing separates values */
};

/* These open a container, and farout_json_end closes the innermost. */
void farout_json_object(struct json *json, const char *key);
void farout_json_array(struct json *json, const char *key);
void farout_json_end(struct json *json);

/* Gives each value of the container that was just opened an indented line of its own. */
void farout_json_indent(struct json *json);
/* Starts a new line, without indentation, at the next value. */
void farout_json_newline(struct json *json);

void farout_json_bool(struct json *json, const char *key, bool value);
void farout_json_integer(struct json *json, const char *key, int64_t value);
/* JSON has no infinity, but readers take 1e999 for it. NaN is written as null. */
void farout_json_real(struct json *json, const char *key, double value);
/* A real that is first rounded by farout_rounded. */
void farout_json_rounded(struct json *json, const char *key, double value, int digits);
void farout_json_text(struct json *json, const char *key, struct text text);
void farout_json_string(struct json *json, const char *key, const char *string);

/* Writes all that precedes a value. The caller then writes ready-made JSON to the sink. */
void farout_json_start_value(struct json *json, const char *key);

typedef void json_fn(struct json *json, const void *context);

/* Collects what `put` writes, in the spaced style. Free `*string` whether or not this succeeds. */
farout_status farout_json_to_string(json_fn *put, const void *context, char **string,
                                    farout_error *error);

#endif
