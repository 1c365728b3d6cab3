/* A table for people to read: numbers line up on the decimal point, and text on the left. */
#include "base/numbers.h"
#include "base/text/decimal.h"
#include "base/text/escape.h"
#include "result/writers/writer.h"

enum { GUTTER = 2, WIDEST_PADDING = 48 /* one long text should not stretch every line */ };

/* A value ready to be shown. */
struct shown {
    char digits[DECIMAL_SIZE];
    struct extent extent;
};

static struct shown show_number(enum field_type type, const union datum *datum)
{
    struct shown shown = {0};
    if (datum->integer == NO_NUMBER)
        return shown;
    size_t length = type == FIELD_INTEGER ? farout_decimal_integer(datum->integer, shown.digits)
                                          : farout_decimal_real(datum->real, shown.digits);
    size_t whole = strcspn(shown.digits, ".e");
    shown.extent = (struct extent){whole, length - whole};
    return shown;
}

static struct extent measure(struct sink *counter, enum field_type type, const union datum *datum)
{
    if (type != FIELD_TEXT)
        return show_number(type, datum).extent;
    size_t columns = farout_put_visible(counter, datum->text, datum->length);
    return (struct extent){0, min_size(columns, WIDEST_PADDING)};
}

static size_t shortfall(size_t room, size_t taken)
{
    return room > taken ? room - taken : 0;
}

/* The spaces after a value are held back until the next one, so that no line ends in spaces. */
static void put_header(struct writing *writing)
{
    struct sink counter = {0};
    size_t pending = 0;
    for (size_t i = 0; i < writing->frame->width; i++) {
        const struct field *field = &writing->frame->fields[i];
        struct extent *room = &writing->extents[i];
        size_t columns = farout_put_visible(&counter, field->name, strlen(field->name));
        bool on_the_right = field->type == FIELD_INTEGER;
        size_t spare = shortfall(room->left + room->right, columns);
        *(on_the_right ? &room->left : &room->right) +=
            shortfall(columns, room->left + room->right);
        sink_repeat(&writing->sink, ' ', pending + (on_the_right ? spare : 0));
        farout_put_visible(&writing->sink, field->name, strlen(field->name));
        pending = GUTTER + (on_the_right ? 0 : spare);
    }
    sink_char(&writing->sink, '\n');
}

static void put_row(struct writing *writing, const union datum *data)
{
    struct sink *sink = &writing->sink;
    size_t pending = 0;
    for (size_t i = 0; i < writing->frame->width; i++) {
        enum field_type type = writing->frame->fields[i].type;
        struct extent room = writing->extents[i];
        if (type == FIELD_TEXT ? data[i].length == 0 : data[i].integer == NO_NUMBER) {
            pending += room.left + room.right;
        } else if (type != FIELD_TEXT) {
            struct shown shown = show_number(type, &data[i]);
            sink_repeat(sink, ' ', pending + room.left - shown.extent.left);
            sink_text(sink, shown.digits);
            pending = room.right - shown.extent.right;
        } else {
            sink_repeat(sink, ' ', pending);
            pending = shortfall(room.right, farout_put_visible(sink, data[i].text, data[i].length));
        }
        pending += GUTTER;
    }
    sink_char(sink, '\n');
}

const struct layout farout_aligned_layout = {
    .measure = measure, .begin = put_header, .row = put_row};
