/* NumPy's NPY format, and raw float32, which is the same with no header. */
#include "formats/npy/npy.h"

#include "base/numbers.h"
#include "base/text/utf8.h"
#include "formats/registry.h"
#include "job/settings/format.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAGIC "\x93NUMPY"

enum { MAGIC_BYTES = sizeof MAGIC - 1 };

struct matrix_reader {
    struct reader base;
    struct matrix_layout layout;
    struct column *columns;
};

static void close_matrix(struct reader *base)
{
    struct matrix_reader *reader = (struct matrix_reader *)base;
    farout_release(reader->columns);
    free(reader);
}

/* The numbers start at the stream's position. */
static farout_status open_matrix(struct stream *stream, struct job *job,
                                 struct matrix_layout layout, int64_t rows, size_t columns,
                                 struct reader **result, farout_error *error)
{
    static const struct reader_methods methods = {.close = close_matrix};
    struct matrix_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return FAROUT_FAIL_MEMORY(error);
    *result = &reader->base;
    reader->base = (struct reader){
        .methods = &methods, .column_count = columns, .rows = rows, .matrix = &reader->layout};
    reader->layout = layout;
    reader->layout.offset = farout_stream_offset(stream);
    reader->layout.stream = farout_stream_size(stream) < 0 ? stream : NULL;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, reader->columns, columns, error));
    for (size_t i = 0; i < columns; i++)
        reader->columns[i].type = layout.type;
    reader->base.columns = reader->columns;
    return FAROUT_OK;
}

/* ---- The header: a Python dictionary ---- */

struct header {
    struct text type;
    struct cursor fields; /* of a record array, in place of a type */
    bool has_order, has_shape, column_major;
    int64_t rows, columns; /* axes after the first are flattened; INT64_MAX if that overflows */
    size_t axes;
};

static bool take_shape(struct cursor *cursor, struct header *header)
{
    if (!take(cursor, "("))
        return false;
    header->rows = header->columns = 1;
    for (header->axes = 0; !take(cursor, ")"); header->axes++) {
        int64_t length;
        if (!take_length(cursor, &length))
            return false;
        if (header->axes == 0)
            header->rows = length;
        else if (__builtin_mul_overflow(header->columns, length, &header->columns))
            header->columns = INT64_MAX;
        take(cursor, ",");
    }
    return true;
}

/* Passes over a list whose bracket has been taken. */
static bool take_list(struct cursor *cursor, struct cursor *inside)
{
    *inside = *cursor;
    for (size_t depth = 1; depth > 0;) {
        struct text ignored;
        if (take_string(cursor, &ignored))
            continue;
        if (cursor->at == cursor->end)
            return false;
        depth += (size_t)(*cursor->at == '[') - (size_t)(*cursor->at == ']');
        cursor->at++;
    }
    return true;
}

/* Returns NULL or what is wrong. */
static const char *parse_header(struct cursor cursor, struct header *header)
{
    const char *malformed = "its NPY header is malformed";
    if (!take(&cursor, "{"))
        return malformed;
    while (!take(&cursor, "}")) {
        struct text key;
        if (!take_string(&cursor, &key) || !take(&cursor, ":"))
            return malformed;
        bool taken = false;
        if (text_is(key, "descr")) {
            taken = take(&cursor, "[") ? take_list(&cursor, &header->fields)
                                       : take_string(&cursor, &header->type);
        } else if (text_is(key, "fortran_order")) {
            header->column_major = take(&cursor, "True");
            taken = header->has_order = header->column_major || take(&cursor, "False");
        } else if (text_is(key, "shape")) {
            taken = header->has_shape = take_shape(&cursor, header);
        }
        if (!taken)
            return malformed;
        take(&cursor, ",");
    }
    if ((!header->type.bytes && !header->fields.at) || !header->has_order || !header->has_shape)
        return malformed;
    return header->axes == 0 ? "it holds a single value, not a table" : NULL;
}

static bool recognise_npy(const char *head, size_t size)
{
    return size >= MAGIC_BYTES && memcmp(head, MAGIC, MAGIC_BYTES) == 0;
}

bool farout_npy_may_be_table(struct text head)
{
    struct header header = {0};
    const char *start = memmem(head.bytes, head.length, "{'", 2);
    if (!start)
        return false;
    parse_header((struct cursor){start, head.bytes + head.length}, &header);
    return header.fields.at || header.columns > 1 ||
           (header.axes == 0 && text_is(header.type, "|O"));
}

static farout_status take_bytes(struct stream *stream, size_t size, const char **bytes,
                                farout_error *error)
{
    size_t got;
    FAROUT_TRY(farout_stream_peek(stream, size, bytes, &got, error));
    if (got < size)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s is truncated within its NPY header",
                           farout_stream_name(stream));
    farout_stream_skip(stream, size);
    return FAROUT_OK;
}

static farout_status read_header(struct stream *stream, struct header *header, farout_error *error)
{
    const char *name = farout_stream_name(stream), *bytes;
    FAROUT_TRY(take_bytes(stream, MAGIC_BYTES + 2, &bytes, error));
    if (!recognise_npy(bytes, MAGIC_BYTES))
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s is not an NPY file", name);
    int version = (unsigned char)bytes[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s: NPY version %d is not one of 1 to 3",
                           name, version);

    size_t width = version == 1 ? 2 : 4, length = 0;
    FAROUT_TRY(take_bytes(stream, width, &bytes, error));
    while (width-- > 0)
        length = length << 8 | (unsigned char)bytes[width];
    if (length > MAX_HEADER_BYTES)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s: its header exceeds the limit of %zu MiB",
                           name, MAX_HEADER_BYTES / MIB);
    FAROUT_TRY(take_bytes(stream, length, &bytes, error));
    const char *fault = parse_header((struct cursor){bytes, bytes + length}, header);
    return fault ? FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s: %s", name, fault) : FAROUT_OK;
}

static farout_status open_array(struct stream *stream, struct job *job, bool takes_records,
                                struct reader **reader, farout_error *error)
{
    const char *name = farout_stream_name(stream);
    struct header header = {0};
    FAROUT_TRY(read_header(stream, &header, error));
    if (header.fields.at && takes_records && header.columns == 1)
        return farout_npy_records_open(stream, job, header.fields, header.rows, reader, error);
    if (header.fields.at)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s is a record array, which is read only from an NPY file of its own "
                           "and with one dimension",
                           name);
    struct matrix_layout layout = {.column_major = header.column_major && header.columns > 1};
    if (!farout_value_type_parse(header.type, &layout.type, &layout.swapped))
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s holds values of type '%s', not real numbers of up to 64 bits; "
                           "convert the array with astype(float)",
                           name, farout_excerpt(header.type).text);
    if (header.axes > 2)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s has %zu dimensions, but a table has 1 or 2; save "
                           "array.reshape(len(array), -1)",
                           name, header.axes);
    FAROUT_TRY(farout_check_column_count(name, (size_t)header.columns, error));
    return open_matrix(stream, job, layout, header.rows, (size_t)header.columns, reader, error);
}

farout_status farout_npy_open(struct stream *stream, struct job *job, struct reader **reader,
                              farout_error *error)
{
    return open_array(stream, job, false, reader, error);
}

static farout_status open_npy(struct stream *stream, struct job *job, struct reader **reader,
                              farout_error *error)
{
    return open_array(stream, job, true, reader, error);
}

const struct format farout_npy_format = {
    .name = "npy", .recognise = recognise_npy, .open = open_npy};

/* ---- Raw float32 ---- */

static farout_status open_raw(struct stream *stream, struct job *job, struct reader **reader,
                              farout_error *error)
{
    const char *name = farout_stream_name(stream), *colon = strchr(job->format->format, ':');
    int64_t columns = 0, size = farout_stream_size(stream);
    struct cursor count = {colon ? colon + 1 : "", NULL};
    count.end = count.at + strlen(count.at);
    if (!take_length(&count, &columns) || count.at != count.end || columns == 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "raw float32 needs its number of columns, as in --format float32:30");
    FAROUT_TRY(farout_check_column_count(name, (size_t)columns, error));
    int64_t row_bytes = columns * (int64_t)sizeof(float);
    if (size > 0 && size % row_bytes != 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s: %" PRId64 " bytes are not whole rows of %" PRId64 " float32 values",
                           name, size, columns);
    struct matrix_layout layout = {.type = VALUE_FLOAT32, .swapped = HOST_IS_BIG_ENDIAN};
    return open_matrix(stream, job, layout, size < 0 ? -1 : size / row_bytes, (size_t)columns,
                       reader, error);
}

const struct format farout_raw_format = {.name = "float32", .open = open_raw};
