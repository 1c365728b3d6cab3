/* JSON and JSON Lines: an object for each row, in an array or on a line of its own. */
#include "base/text/json.h"
#include "result/writers/writer.h"

static void put_object(struct writing *writing, const union datum *data)
{
    struct json *json = &(struct json){.sink = &writing->sink, .spaced = true};
    farout_json_object(json, NULL);
    for (size_t i = 0; i < writing->frame->width; i++) {
        struct field field = writing->frame->fields[i];
        if (field.type == FIELD_INTEGER)
            farout_json_integer(json, field.name, data[i].integer);
        else if (field.type == FIELD_REAL)
            farout_json_real(json, field.name, data[i].real);
        else
            farout_json_text(json, field.name, datum_text(data[i]));
    }
    farout_json_end(json);
}

/* Several threads may write rows at once, so the enclosing array cannot be one writer's state. */
static void begin_array(struct writing *writing)
{
    sink_char(&writing->sink, '[');
}

static void put_element(struct writing *writing, const union datum *data)
{
    sink_text(&writing->sink, writing->row > 0 ? ",\n  " : "\n  ");
    put_object(writing, data);
}

static void end_array(struct writing *writing)
{
    sink_text(&writing->sink, writing->frame->rows > 0 ? "\n]\n" : "]\n");
}

static void put_line(struct writing *writing, const union datum *data)
{
    put_object(writing, data);
    sink_char(&writing->sink, '\n');
}

const struct layout farout_json_layout = {
    .begin = begin_array, .row = put_element, .end = end_array};
const struct layout farout_jsonl_layout = {.row = put_line};
