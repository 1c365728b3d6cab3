/* NPY's record arrays, whose fields are the columns. */
#include "base/numbers.h"
#include "base/text/utf8.h"
#include "formats/npy/npy.h"
#include "formats/schema.h"

#include <inttypes.h>
#include <stdlib.h>

enum { DEEPEST = 16, CHARACTER_BYTES = 4 };

/* Where a column lies in a record. */
struct slot {
    size_t offset, size;
    bool swapped, unicode;
};

struct record_reader {
    struct reader base;
    struct stream *stream;
    struct job *job;
    struct schema schema;
    struct slot *slots;
    size_t slot_capacity, record_bytes;

    const uint8_t *wanted;
    struct cells *cells;
    char *records;
    size_t capacity; /* in rows */
    struct pool texts;
    int64_t done;
};

/* ---- The list of fields ---- */

static farout_status malformed(const struct record_reader *self, farout_error *error)
{
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                       "%s: its record array has a field that cannot be read, such as one of "
                       "Python objects; save it as CSV or Parquet",
                       self->schema.file);
}

/* Undoes Python's escapes, none of which is shorter than what it stands for. */
static void unescape(struct text text, char *out)
{
    for (const char *at = text.bytes, *end = at + text.length; at < end;) {
        if (*at != '\\' || at + 1 == end) {
            *out++ = *at++;
            continue;
        }
        char kind = at[1], digits[9] = "";
        size_t count = kind == 'x' ? 2 : kind == 'u' ? 4 : kind == 'U' ? 8 : 0;
        at += 2;
        if (count == 0 || count > (size_t)(end - at)) {
            *out++ = (char)(kind == 'n' ? '\n' : kind == 't' ? '\t' : kind == 'r' ? '\r' : kind);
            continue;
        }
        out += utf8_encode((uint32_t)strtoul(memcpy(digits, at, count), NULL, 16), out);
        at += count;
    }
    *out = '\0';
}

/* Such as <U12, |S3, |V4 or <M8[ns]. */
static bool parse_slot(struct text code, enum value_type *type, struct slot *slot)
{
    *slot = (struct slot){0};
    bool is_number = farout_value_type_parse(code, type, &slot->swapped);
    slot->size = farout_value_size(*type);
    if (is_number || code.length < 3)
        return is_number;
    char kind = code.bytes[1];
    int64_t length;
    if (!take_length(&(struct cursor){code.bytes + 2, code.bytes + code.length}, &length) ||
        (size_t)length > MAX_LINE_BYTES || kind == 'O')
        return false;
    slot->unicode = kind == 'U';
    slot->size = (size_t)length * (slot->unicode ? CHARACTER_BYTES : 1);
    *type = kind == 'U' || kind == 'S' ? VALUE_TEXT : VALUE_OTHER;
    return true;
}

/* The product of a shape such as (2, 3), if one follows. */
static bool take_count(struct cursor *cursor, bool *is_vector, size_t *count)
{
    *count = 1;
    *is_vector = take(cursor, ",") && take(cursor, "(");
    while (*is_vector && !take(cursor, ")")) {
        int64_t length;
        if (!take_length(cursor, &length) || (size_t)length > MAX_COLUMNS ||
            (*count *= (size_t)length) > MAX_COLUMNS)
            return false;
        take(cursor, ",");
    }
    return true;
}

static farout_status add_field(struct record_reader *self, struct cursor *cursor, const char *name,
                               farout_error *error)
{
    struct text code;
    struct slot slot;
    enum value_type type;
    bool is_vector;
    size_t count, first = self->schema.count;
    if (!take_string(cursor, &code) || !parse_slot(code, &type, &slot) ||
        !take_count(cursor, &is_vector, &count))
        return malformed(self, error);
    slot.offset = self->record_bytes;
    self->record_bytes += count * slot.size;
    if (self->record_bytes > MAX_LINE_BYTES)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s: a record exceeds the limit of %zu MiB",
                           self->schema.file, MAX_LINE_BYTES / MIB);
    if (count == 0 || !*name) /* padding */
        return FAROUT_OK;
    FAROUT_TRY(is_vector ? farout_schema_add_vector(&self->schema, name, count, type, error)
                         : farout_schema_add(&self->schema, name, type, error));
    struct slot *slots = farout_grow(self->job->budget, self->slots, &self->slot_capacity,
                                     self->schema.count, sizeof slot, error);
    if (!slots)
        return FAROUT_ERROR_MEMORY;
    self->slots = slots;
    for (size_t c = first; c < self->schema.count; c++, slot.offset += slot.size)
        slots[c] = slot;
    return FAROUT_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST */
static farout_status add_fields(struct record_reader *self, struct cursor *cursor,
                                const char *outer, int depth, farout_error *error)
{
    while (!take(cursor, "]")) {
        struct text own;
        char *name;
        if (depth > DEEPEST || !take(cursor, "(") || !take_string(cursor, &own) ||
            !take(cursor, ","))
            return malformed(self, error);
        FAROUT_TRY(POOL_TAKE(&self->schema.pool, name, strlen(outer) + own.length + 2, error));
        bool nested = *outer && own.length > 0;
        unescape(own, nested ? stpcpy(stpcpy(name, outer), ".") : name);
        FAROUT_TRY(take(cursor, "[") ? add_fields(self, cursor, name, depth + 1, error)
                                     : add_field(self, cursor, name, error));
        if (!take(cursor, ")"))
            return malformed(self, error);
        take(cursor, ",");
    }
    return FAROUT_OK;
}

/* ---- Rows ---- */

/* Rewrites a padded text as UTF-8 where it lies, which never takes more room. */
static struct text decode_text(char *bytes, struct slot slot)
{
    if (!slot.unicode)
        return (struct text){bytes, strnlen(bytes, slot.size)};
    size_t length = 0;
    for (size_t at = 0; at < slot.size; at += CHARACTER_BYTES) {
        uint32_t code;
        memcpy(&code, bytes + at, sizeof code);
        if (code == 0)
            break;
        length += utf8_encode(slot.swapped ? __builtin_bswap32(code) : code, bytes + length);
    }
    return (struct text){bytes, length};
}

static farout_status fill_cells(struct record_reader *self, size_t c, size_t rows,
                                farout_error *error)
{
    struct slot slot = self->slots[c];
    enum value_type type = self->schema.columns[c].type;
    char *first = self->records + slot.offset;
    if (is_numeric(type)) {
        self->cells[c].numbers = (struct numbers){first, self->record_bytes, type, slot.swapped};
        return FAROUT_OK;
    }
    struct text *texts;
    FAROUT_TRY(POOL_TAKE(&self->texts, texts, rows, error));
    for (size_t i = 0; i < rows; i++)
        texts[i] = decode_text(first + i * self->record_bytes, slot);
    self->cells[c].texts = texts;
    return FAROUT_OK;
}

static farout_status read_records(struct reader *base, size_t lane, struct batch *batch,
                                  farout_error *error)
{
    (void)lane;
    struct record_reader *self = (struct record_reader *)base;
    size_t rows = min_size((size_t)(base->rows - self->done), self->capacity), got;
    /* After the last record comes the end of the stream, where a checksum may be waiting. */
    size_t bytes = rows > 0 ? rows * self->record_bytes : 1;
    FAROUT_TRY(farout_stream_read(self->stream, self->records, bytes, &got, error));
    if (rows > 0 && got < bytes)
        return FAROUT_FAIL(
            error, FAROUT_ERROR_DATA, "%s is truncated: it ends in row %" PRId64 " of %" PRId64,
            self->schema.file, self->done + (int64_t)(got / self->record_bytes), base->rows);
    if (rows == 0 && got > 0)
        farout_monitor_notice(self->job->monitor, "%s: ignored what follows its first array",
                              self->schema.file);
    farout_pool_clear(&self->texts);
    for (size_t c = 0; rows > 0 && c < base->column_count; c++)
        if (self->wanted[c])
            FAROUT_TRY(fill_cells(self, c, rows, error));
    self->done += (int64_t)rows;
    *batch = (struct batch){rows, self->cells};
    return FAROUT_OK;
}

static farout_status start(struct reader *base, const uint8_t *wanted, size_t *lanes,
                           farout_error *error)
{
    struct record_reader *self = (struct record_reader *)base;
    *lanes = 1;
    self->wanted = wanted;
    self->capacity = farout_batch_rows(
        self->job, self->record_bytes + farout_wanted_bytes(wanted, base->column_count));
    FAROUT_TRY(POOL_TAKE(&self->schema.pool, self->cells, base->column_count, error));
    return POOL_TAKE(&self->schema.pool, self->records, self->capacity * self->record_bytes, error);
}

static void close_records(struct reader *base)
{
    struct record_reader *self = (struct record_reader *)base;
    farout_pool_clear(&self->texts);
    farout_release(self->slots);
    farout_schema_end(&self->schema);
    free(self);
}

farout_status farout_npy_records_open(struct stream *stream, struct job *job, struct cursor fields,
                                      int64_t rows, struct reader **reader, farout_error *error)
{
    static const struct reader_methods methods = {
        .start = start, .read = read_records, .close = close_records};
    struct record_reader *self = malloc(sizeof *self);
    if (!self)
        return FAROUT_FAIL_MEMORY(error);
    *self = (struct record_reader){.base = {.methods = &methods, .rows = rows},
                                   .stream = stream,
                                   .job = job,
                                   .schema =
                                       farout_schema_start(farout_stream_name(stream), job->budget),
                                   .texts = {.budget = job->budget}};
    *reader = &self->base;
    FAROUT_TRY(add_fields(self, &fields, "", 0, error));
    self->base.columns = self->schema.columns;
    self->base.column_count = self->schema.count;
    return self->record_bytes > 0 ? FAROUT_OK : malformed(self, error);
}
