/* NPY: a structured array with a field for each column. Text is fixed-width Unicode. */
#include "result/writers/npy.h"

#include "base/numbers.h"
#include "base/text/escape.h"
#include "result/writers/writer.h"

#include <endian.h>
#include <inttypes.h>

enum { MAGIC_SIZE = 8, HEADER_ALIGNMENT = 64 };

static void put_little_endian(struct sink *sink, uint64_t value, size_t bytes)
{
    value = htole64(value);
    memcpy(sink_room(sink, sizeof value), &value, sizeof value);
    sink->used += bytes;
}

static struct extent count_characters(struct sink *counter, enum field_type type,
                                      const union datum *datum)
{
    (void)counter;
    struct extent extent = {0};
    if (type == FIELD_TEXT) {
        for (const char *text = datum->text, *end = text + datum->length; text < end;
             extent.right++)
            farout_next_character(&text, end);
    }
    return extent;
}

static size_t text_width(const struct writing *writing, size_t field)
{
    return max_size(writing->extents[field].right, 1);
}

/* The header is a Python literal, in ASCII. */
void farout_put_npy_name(struct sink *sink, const char *name)
{
    for (const char *end = name + strlen(name); name < end;) {
        uint32_t code = farout_next_character(&name, end);
        char text[16] = {(char)code};
        if (code < ' ' || code > '~' || code == '\'' || code == '\\')
            snprintf(text, sizeof text, "\\U%08" PRIx32, code);
        sink_text(sink, text);
    }
}

static void put_description(struct sink *sink, const void *context)
{
    const struct writing *writing = context;
    static const char *const types[] = {
        [FIELD_INTEGER] = "', '<i8", [FIELD_REAL] = "', '<f8", [FIELD_TEXT] = "', '<U"};
    const struct frame *frame = writing->frame;
    sink_text(sink, "{'descr': [");
    for (size_t i = 0; i < frame->width; i++) {
        sink_text(sink, i > 0 ? ", ('" : "('");
        farout_put_npy_name(sink, frame->fields[i].name);
        sink_text(sink, types[frame->fields[i].type]);
        if (frame->fields[i].type == FIELD_TEXT)
            farout_put_integer(sink, (int64_t)text_width(writing, i));
        sink_text(sink, "')");
    }
    sink_text(sink, "], 'fortran_order': False, 'shape': (");
    farout_put_integer(sink, frame->rows);
    sink_text(sink, ",), }");
}

void farout_put_npy_header(struct sink *sink, npy_description_fn *describe, const void *context)
{
    struct sink counter = {0};
    describe(&counter, context);
    size_t length = sink_size(&counter) + 1;
    /* Version 2 differs from 1 only in taking four bytes for the length, not two. */
    size_t version = length + HEADER_ALIGNMENT <= UINT16_MAX ? 1 : 2;
    size_t prefix = MAGIC_SIZE + 2 * version;
    size_t padded = round_up(prefix + length, HEADER_ALIGNMENT) - prefix;

    sink_text(sink, "\x93NUMPY");
    put_little_endian(sink, version, 2);
    put_little_endian(sink, padded, 2 * version);
    describe(sink, context);
    sink_repeat(sink, ' ', padded - length);
    sink_char(sink, '\n');
}

static void put_header(struct writing *writing)
{
    farout_put_npy_header(&writing->sink, put_description, writing);
}

static void put_record(struct writing *writing, const union datum *data)
{
    for (size_t i = 0; i < writing->frame->width; i++) {
        if (writing->frame->fields[i].type != FIELD_TEXT) {
            put_little_endian(&writing->sink, (uint64_t)data[i].integer, 8); /* or a real's bits */
            continue;
        }
        const char *text = data[i].text;
        const char *end = text + data[i].length;
        for (size_t left = text_width(writing, i); left > 0; left--)
            put_little_endian(&writing->sink, text < end ? farout_next_character(&text, end) : 0,
                              4);
    }
}

const struct layout farout_npy_layout = {.measure = count_characters,
                                         .begin = put_header,
                                         .row = put_record,
                                         .measures_only_text = true};
