/* CSV and TSV: a header line, and quotes around text that needs them. */
#include "base/text/escape.h"
#include "result/writers/writer.h"

static bool is_one_of(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

static const char *skip(const char *text, const char *end, const char *set)
{
    while (text < end && is_one_of(*text, set))
        text++;
    return text;
}

static bool is_unsigned_number(const char *text, const char *end)
{
    const char *rest = skip(text, end, "0123456789.");
    if (rest > text && end - rest >= 2 && is_one_of(*rest, "eE"))
        rest = skip(rest + 1 + is_one_of(rest[1], "+-"), end, "0123456789");
    return rest == end;
}

/* Whether a spreadsheet would run the text. A sign alone, or before a number, is only data. */
static bool is_formula(const char *text, size_t length)
{
    if (length > 0 && is_one_of(*text, "+-"))
        return !is_unsigned_number(text + 1, text + length);
    return length > 0 && is_one_of(*text, "=@\t\r");
}

static bool needs_quotes(const char *text, size_t length, char delimiter)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] == delimiter || text[i] == '"' || text[i] == '\n' || text[i] == '\r')
            return true;
    }
    return length > 0 && (text[0] == ' ' || text[length - 1] == ' ');
}

static void put_text(struct writing *writing, const char *text, size_t length)
{
    farout_put_csv_text(
        &writing->sink, text, length, needs_quotes(text, length, writing->layout->delimiter),
        !writing->destination->raw_text && is_formula(text, length), writing->terminal);
}

static void put_header(struct writing *writing)
{
    for (size_t i = 0; i < writing->frame->width; i++) {
        const char *name = writing->frame->fields[i].name;
        sink_repeat(&writing->sink, writing->layout->delimiter, i > 0);
        put_text(writing, name, strlen(name));
    }
    sink_char(&writing->sink, '\n');
}

static void put_row(struct writing *writing, const union datum *data)
{
    for (size_t i = 0; i < writing->frame->width; i++) {
        sink_repeat(&writing->sink, writing->layout->delimiter, i > 0);
        switch (writing->frame->fields[i].type) {
        case FIELD_INTEGER:
            farout_put_integer(&writing->sink, data[i].integer);
            break;
        case FIELD_REAL:
            farout_put_real(&writing->sink, data[i].real);
            break;
        case FIELD_TEXT:
            put_text(writing, data[i].text, data[i].length);
            break;
        }
    }
    sink_char(&writing->sink, '\n');
}

const struct layout farout_csv_layout = {.delimiter = ',', .begin = put_header, .row = put_row};
const struct layout farout_tsv_layout = {.delimiter = '\t', .begin = put_header, .row = put_row};
