/* A packed array is a header, each of its buffers after that buffer's size, its children, and its
 * dictionary. The C data interface gives no sizes, so they follow from the type's format string. */
#include "result/emit/arrow_pack.h"

#include "base/numbers.h"
#include "formats/arrow/arrow_field.h"
#include "formats/arrow/arrow_unowned.h"

#include <limits.h>
#include <stdlib.h>

enum { VIEW_BYTES = 16, USUAL_DECIMAL_BITS = 128, DECIMAL_BASE = 10, NO_BUFFER = -1 };

struct header {
    int64_t length, offset, buffers, children, has_dictionary;
};

enum layout {
    LAYOUT_NULL,
    LAYOUT_BITS,
    LAYOUT_FIXED,
    LAYOUT_BYTES,
    LAYOUT_VIEWS,
    LAYOUT_LIST,
    LAYOUT_LIST_VIEW,
    LAYOUT_FIXED_LIST,
    LAYOUT_STRUCT,
    LAYOUT_SPARSE_UNION,
    LAYOUT_DENSE_UNION,
    LAYOUT_RUNS,
    LAYOUT_UNKNOWN
};

struct shape {
    const char *prefix; /* of the format string */
    enum layout layout;
    int64_t width; /* the bytes of a value or an offset, or the length of a fixed list */
};

// clang-format off
static const struct shape shapes[] = {
    {"n", LAYOUT_NULL, 0},      {"b", LAYOUT_BITS, 0},
    {"c", LAYOUT_FIXED, 1},     {"C", LAYOUT_FIXED, 1},     {"s", LAYOUT_FIXED, 2},
    {"S", LAYOUT_FIXED, 2},     {"e", LAYOUT_FIXED, 2},     {"i", LAYOUT_FIXED, 4},
    {"I", LAYOUT_FIXED, 4},     {"f", LAYOUT_FIXED, 4},     {"l", LAYOUT_FIXED, 8},
    {"L", LAYOUT_FIXED, 8},     {"g", LAYOUT_FIXED, 8},
    {"tdD", LAYOUT_FIXED, 4},   {"tts", LAYOUT_FIXED, 4},   {"ttm", LAYOUT_FIXED, 4},
    {"tiM", LAYOUT_FIXED, 4},   {"tin", LAYOUT_FIXED, 16},  {"t", LAYOUT_FIXED, 8},
    {"d:", LAYOUT_FIXED, 0},    {"w:", LAYOUT_FIXED, 0},
    {"z", LAYOUT_BYTES, 4},     {"u", LAYOUT_BYTES, 4},     {"Z", LAYOUT_BYTES, 8},
    {"U", LAYOUT_BYTES, 8},     {"v", LAYOUT_VIEWS, VIEW_BYTES},
    {"+l", LAYOUT_LIST, 4},     {"+m", LAYOUT_LIST, 4},     {"+L", LAYOUT_LIST, 8},
    {"+vl", LAYOUT_LIST_VIEW, 4},   {"+vL", LAYOUT_LIST_VIEW, 8},   {"+w:", LAYOUT_FIXED_LIST, 0},
    {"+s", LAYOUT_STRUCT, 0},   {"+us", LAYOUT_SPARSE_UNION, 0},    {"+ud", LAYOUT_DENSE_UNION, 4},
    {"+r", LAYOUT_RUNS, 0},     {"", LAYOUT_UNKNOWN, 0},
};
// clang-format on

/* A decimal is "d:PRECISION,SCALE" or "d:PRECISION,SCALE,BITS". */
static int64_t decimal_bytes(const char *format)
{
    const char *last = strrchr(format, ',');
    bool has_bits = last != strchr(format, ',');
    return (has_bits ? strtoll(last + 1, NULL, DECIMAL_BASE) : USUAL_DECIMAL_BITS) / CHAR_BIT;
}

static struct shape shape_of(const char *format)
{
    const struct shape *known = shapes;
    while (strncmp(format, known->prefix, strlen(known->prefix)) != 0)
        known++;
    struct shape shape = *known;
    if (*format == 'd')
        shape.width = decimal_bytes(format);
    else if (strchr(shape.prefix, ':'))
        shape.width = strtoll(format + strlen(shape.prefix), NULL, DECIMAL_BASE);
    return shape;
}

// NOLINTBEGIN(misc-no-recursion): bounded by the nesting of the type

farout_status farout_pack_check(const struct ArrowSchema *type, farout_error *error)
{
    if (shape_of(type->format).layout == LAYOUT_UNKNOWN)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "the input's field %s has the unknown Arrow type '%s'",
                           type->name ? type->name : "", type->format);
    for (int64_t i = 0; i < type->n_children; i++)
        FAROUT_TRY(farout_pack_check(type->children[i], error));
    return type->dictionary ? farout_pack_check(type->dictionary, error) : FAROUT_OK;
}

/* ---- Packing ---- */

static void pad(struct sink *sink)
{
    sink_repeat(sink, 0, round_up(sink_size(sink), PACK_ALIGNMENT) - sink_size(sink));
}

static void put_aligned(struct sink *sink, const void *bytes, size_t count)
{
    farout_sink_bulk(sink, bytes, count);
    pad(sink);
}

/* Items [from, to) of a buffer that may be NULL. */
static void put_items(struct sink *sink, const void *buffer, int64_t width, int64_t from,
                      int64_t to)
{
    int64_t size = buffer ? (to - from) * width : NO_BUFFER;
    put_aligned(sink, &size, sizeof size);
    if (buffer)
        put_aligned(sink, (const char *)buffer + from * width, (size_t)size);
}

static void put_bits(struct sink *sink, const void *buffer, int64_t from, int64_t to)
{
    put_items(sink, buffer, 1, from / CHAR_BIT, (to + CHAR_BIT - 1) / CHAR_BIT);
}

/* Writes the offsets of slots [*from, *to) so that they start at 0, and gives the range that they
 * point to. An empty array need not have any. */
static void put_offsets(struct sink *sink, const void *offsets, int64_t width, int64_t *from,
                        int64_t *to)
{
    enum value_type type = width == sizeof(int32_t) ? VALUE_INT32 : VALUE_INT64;
    int64_t size = (*to - *from + 1) * width, offset = 0;
    int64_t start = *to > *from ? farout_arrow_integer(offsets, type, *from) : 0;
    put_aligned(sink, &size, sizeof size);
    for (int64_t slot = *from; slot <= *to; slot++) {
        offset = slot > *from ? farout_arrow_integer(offsets, type, slot) - start : 0;
        int32_t narrow = (int32_t)offset;
        farout_sink_bytes(sink, type == VALUE_INT32 ? (void *)&narrow : &offset, (size_t)width);
    }
    pad(sink);
    *from = start;
    *to = start + offset;
}

/* After the views come the buffers that they point to, and last the sizes of those. */
static void put_view_data(struct sink *sink, const struct ArrowArray *array)
{
    const int64_t *sizes = array->buffers[array->n_buffers - 1];
    int64_t count = array->n_buffers - 3;
    for (int64_t i = 0; i < count; i++)
        put_items(sink, array->buffers[2 + i], 1, 0, sizes[i]);
    put_items(sink, sizes, sizeof *sizes, 0, count);
}

/* Writes the buffers of slots [*from, *to). It returns whether the children are then needed whole,
 * and otherwise gives the range that is needed of them. */
static bool put_buffers(struct sink *sink, struct shape shape, const struct ArrowArray *array,
                        int64_t *from, int64_t *to)
{
    const void *const *buffers = array->buffers;
    if (shape.layout == LAYOUT_SPARSE_UNION || shape.layout == LAYOUT_DENSE_UNION)
        put_items(sink, buffers[0], 1, *from, *to);
    else if (array->n_buffers > 0)
        put_bits(sink, array->null_count != 0 ? buffers[0] : NULL, *from, *to);

    switch (shape.layout) {
    case LAYOUT_BITS:
        put_bits(sink, buffers[1], *from, *to);
        return false;
    case LAYOUT_BYTES:
        put_offsets(sink, buffers[1], shape.width, from, to);
        put_items(sink, buffers[2], 1, *from, *to);
        return false;
    case LAYOUT_VIEWS:
        put_items(sink, buffers[1], shape.width, *from, *to);
        put_view_data(sink, array);
        return false;
    case LAYOUT_LIST:
        put_offsets(sink, buffers[1], shape.width, from, to);
        return false;
    case LAYOUT_FIXED_LIST:
        *from *= shape.width;
        *to *= shape.width;
        return false;
    default:
        for (int64_t i = 1; i < array->n_buffers; i++)
            put_items(sink, buffers[i], shape.width, *from, *to);
        return shape.layout != LAYOUT_STRUCT && shape.layout != LAYOUT_SPARSE_UNION;
    }
}

/* A bitmap is cut between bytes, so a few slots before the first may come along. Runs keep their
 * offset, which counts into their children. */
static void put_range(struct sink *sink, const struct ArrowSchema *type,
                      const struct ArrowArray *array, int64_t first, int64_t end)
{
    struct shape shape = shape_of(type->format);
    int64_t from = array->offset + first, to = array->offset + end;
    struct header header = {.length = end - first,
                            .offset = shape.layout == LAYOUT_RUNS ? from : from % CHAR_BIT,
                            .buffers = array->n_buffers,
                            .children = array->n_children,
                            .has_dictionary = array->dictionary != NULL};
    put_aligned(sink, &header, sizeof header);
    from -= header.offset;
    bool whole = put_buffers(sink, shape, array, &from, &to);
    for (int64_t i = 0; i < array->n_children; i++)
        put_range(sink, type->children[i], array->children[i], whole ? 0 : from,
                  whole ? array->children[i]->length : to);
    if (array->dictionary)
        farout_pack(sink, type->dictionary, array->dictionary);
}

void farout_pack(struct sink *sink, const struct ArrowSchema *type, const struct ArrowArray *array)
{
    put_range(sink, type, array, 0, array->length);
}

/* ---- Unpacking ---- */

static const void *take(const char **bytes, size_t count)
{
    const char *taken = *bytes;
    *bytes += round_up(count, PACK_ALIGNMENT);
    return taken;
}

static farout_status take_array(const char **bytes, struct pool *pool, struct ArrowArray *array,
                                farout_error *error)
{
    const struct header *header = take(bytes, sizeof *header);
    *array = (struct ArrowArray){.length = header->length,
                                 .null_count = -1,
                                 .offset = header->offset,
                                 .n_buffers = header->buffers,
                                 .n_children = header->children,
                                 .release = release_unowned_array};
    struct ArrowArray *nested; /* the children, and then the dictionary */
    size_t children = (size_t)header->children;
    FAROUT_TRY(POOL_TAKE(pool, array->buffers, (size_t)header->buffers, error));
    FAROUT_TRY(POOL_TAKE(pool, array->children, children, error));
    FAROUT_TRY(POOL_TAKE(pool, nested, children + (size_t)header->has_dictionary, error));
    for (int64_t i = 0; i < header->buffers; i++) {
        const int64_t *size = take(bytes, sizeof *size);
        array->buffers[i] = *size == NO_BUFFER ? NULL : take(bytes, (size_t)*size);
    }
    if (header->buffers > 0 && !array->buffers[0])
        array->null_count = 0;
    for (size_t i = 0; i < children; i++) {
        array->children[i] = &nested[i];
        FAROUT_TRY(take_array(bytes, pool, &nested[i], error));
    }
    if (!header->has_dictionary)
        return FAROUT_OK;
    array->dictionary = &nested[children];
    return take_array(bytes, pool, array->dictionary, error);
}

// NOLINTEND(misc-no-recursion)

farout_status farout_unpack(const char *bytes, struct pool *pool, struct ArrowArray *array,
                            farout_error *error)
{
    return take_array(&bytes, pool, array, error);
}
