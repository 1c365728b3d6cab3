/* A footer is a struct in Thrift's compact encoding. This passes over its schema, counting the
 * columns, and stops at the length of its list of row groups. */
#include "formats/arrow/parquet_footer.h"

#include "base/numbers.h"

#include <string.h>

/* The library's objects, as measured with Arrow 27: for a column of a row group, for a column of
 * the schema, and for a column in each reader and its current batch. */
enum { CHUNK_BYTES = 760, SCHEMA_BYTES = 800, READER_BYTES = 2000 };

enum { BLOCK_BYTES = 16 * KIB, TRAILER_BYTES = 8, DEEPEST = 16 };

enum thrift_type {
    THRIFT_STOP,
    THRIFT_TRUE,
    THRIFT_FALSE,
    THRIFT_BYTE,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_BINARY = 8,
    THRIFT_LIST,
    THRIFT_STRUCT = 12
};

/* Field ids of FileMetaData and of SchemaElement. Only an element that is a column has a type. */
enum { FIELD_SCHEMA = 2, FIELD_ROW_GROUPS = 4, FIELD_TYPE = 1 };

struct cursor {
    footer_read_fn *read;
    void *context;
    int64_t position, end;
    int64_t block_start, block_end;
    bool failed; /* every byte then reads as 0, which ends any number or struct */
    uint8_t block[BLOCK_BYTES];
};

static uint8_t next_byte(struct cursor *cursor)
{
    cursor->failed |= cursor->position >= cursor->end;
    if (!cursor->failed && cursor->position >= cursor->block_end) {
        size_t bytes = min_size((size_t)(cursor->end - cursor->position), BLOCK_BYTES);
        cursor->block_start = cursor->position;
        cursor->block_end = cursor->position + (int64_t)bytes;
        cursor->failed = !cursor->read(cursor->context, cursor->position, cursor->block, bytes);
    }
    return cursor->failed ? 0 : cursor->block[cursor->position++ - cursor->block_start];
}

static uint64_t next_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = next_byte(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

/* Each byte of a text, and each element of a list, takes a byte or more of what is left. */
static size_t checked_length(struct cursor *cursor, uint64_t length)
{
    cursor->failed |= length > (uint64_t)(cursor->end - cursor->position);
    return cursor->failed ? 0 : (size_t)length;
}

static size_t start_list(struct cursor *cursor)
{
    uint8_t header = next_byte(cursor);
    return checked_length(cursor, header >> 4 == 0xf ? next_varint(cursor) : header >> 4);
}

/* Returns the field's type. `*id` is that of the field before, or 0, and becomes its own. */
static unsigned start_field(struct cursor *cursor, uint64_t *id)
{
    uint8_t header = next_byte(cursor);
    if (header != THRIFT_STOP)
        *id = header >> 4 ? *id + (header >> 4) : next_varint(cursor) / 2;
    return header & 0xf;
}

static bool skip_struct(struct cursor *cursor, unsigned depth);

/* A schema has no other types than these. */
static void skip_value(struct cursor *cursor, unsigned type, unsigned depth)
{
    if (type == THRIFT_BYTE)
        next_byte(cursor);
    else if (type >= THRIFT_I16 && type <= THRIFT_I64)
        next_varint(cursor);
    else if (type == THRIFT_BINARY) {
        size_t length = checked_length(cursor, next_varint(cursor));
        cursor->position += (int64_t)length;
    } else if (type == THRIFT_STRUCT && depth < DEEPEST)
        skip_struct(cursor, depth + 1);
    else
        cursor->failed |= type != THRIFT_TRUE && type != THRIFT_FALSE;
}

/* Returns whether it has FIELD_TYPE. */
static bool skip_struct(struct cursor *cursor, unsigned depth)
{
    bool has_type = false;
    uint64_t id = 0;
    for (unsigned type; (type = start_field(cursor, &id)) != THRIFT_STOP;) {
        has_type |= id == FIELD_TYPE;
        skip_value(cursor, type, depth);
    }
    return has_type;
}

/* Writers put the fields in order of their ids, so the schema comes before the row groups. */
static bool count(struct cursor *cursor, struct parquet_footer *footer)
{
    uint64_t id = 0;
    for (unsigned type; (type = start_field(cursor, &id)) != THRIFT_STOP;) {
        if (type != THRIFT_LIST) {
            skip_value(cursor, type, 0);
            continue;
        }
        size_t length = start_list(cursor);
        if (id != FIELD_SCHEMA) {
            footer->groups = length;
            return id == FIELD_ROW_GROUPS && !cursor->failed;
        }
        for (; length > 0 && !cursor->failed; length--)
            footer->columns += skip_struct(cursor, 0);
    }
    return false;
}

struct parquet_footer farout_parquet_footer(footer_read_fn *read, void *context, int64_t size)
{
    uint8_t trailer[TRAILER_BYTES];
    int64_t end = size - TRAILER_BYTES, length = 0;
    if (end < 0 || !read(context, end, trailer, sizeof trailer) ||
        memcmp(trailer + sizeof(uint32_t), "PAR1", 4) != 0)
        return (struct parquet_footer){0};
    for (size_t i = sizeof(uint32_t); i-- > 0;)
        length = length << 8 | trailer[i];

    struct cursor cursor = {.read = read, .context = context, .position = end - length, .end = end};
    struct parquet_footer footer = {0};
    if (length > end || !count(&cursor, &footer) || footer.columns * footer.groups > (size_t)length)
        return (struct parquet_footer){0};
    footer.memory = (struct metadata_memory){
        .shared = (size_t)length + footer.columns * (SCHEMA_BYTES + footer.groups * CHUNK_BYTES),
        .per_reader = footer.columns * READER_BYTES};
    return footer;
}
