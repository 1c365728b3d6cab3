/* JSON and JSON Lines: an object for each row, in an array or on a line of its own. */
#include "base/text/escape.h"
#include "result/writers/writer.h"

static void put_object(struct sink *sink, const struct field *fields, const union datum *data,
                       size_t count)
{
    sink_char(sink, '{');
    for (size_t i = 0; i < count; i++) {
        sink_text(sink, i > 0 ? ", " : "");
        farout_put_json_text(sink, fields[i].name, strlen(fields[i].name));
        sink_text(sink, ": ");
        switch (fields[i].type) {
        case FIELD_INTEGER:
            farout_put_integer(sink, data[i].integer);
            break;
        case FIELD_REAL:
            farout_put_json_real(sink, data[i].real);
            break;
        case FIELD_TEXT:
            farout_put_json_text(sink, data[i].text, data[i].length);
            break;
        }
    }
    sink_char(sink, '}');
}

static void begin_array(struct writing *writing)
{
    sink_char(&writing->sink, '[');
}

static void put_element(struct writing *writing, const union datum *data)
{
    sink_text(&writing->sink, writing->row > 0 ? ",\n  " : "\n  ");
    put_object(&writing->sink, writing->frame->fields, data, writing->frame->width);
}

static void end_array(struct writing *writing)
{
    sink_text(&writing->sink, writing->frame->rows > 0 ? "\n]\n" : "]\n");
}

static void put_line(struct writing *writing, const union datum *data)
{
    put_object(&writing->sink, writing->frame->fields, data, writing->frame->width);
    sink_char(&writing->sink, '\n');
}

const struct layout farout_json_layout = {
    .begin = begin_array, .row = put_element, .end = end_array};
const struct layout farout_jsonl_layout = {.row = put_line};
