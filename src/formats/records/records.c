/* Decodes records of one size into columns, in place wherever the stored value is the value. */
#include "formats/records/records.h"

#include "base/numbers.h"
#include "base/text/number.h"
#include "formats/schema.h"

#include <inttypes.h>
#include <stdlib.h>

/* One element of a field. */
struct slot {
    const struct field *field;
    size_t element;
    double *values;
    uint8_t *missing;
    struct text *texts;
};

struct records {
    struct reader reader;
    const struct record_file *file;
    struct schema schema;
    struct slot *slots; /* one for each column */
    size_t slot_capacity;
    struct record_source source;
    size_t charged, parts;
    struct matrix_layout matrix;

    const uint8_t *wanted;
    struct cells *cells;
    char *bytes;
    uint8_t *all_missing; /* for the rows that are not stored */
    size_t capacity;      /* in rows */
    int64_t next_row;
};

farout_status farout_records_name_file(const struct record_file *file, farout_status status,
                                       farout_error *error)
{
    if (status == FAROUT_ERROR_IO && error)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "cannot read %s as %s: %s", file->archive.name,
                           file->kind, error->message);
    return status == FAROUT_ERROR_IO ? FAROUT_ERROR_DATA : status;
}

/* ---- Types ---- */

/* FITS has unsigned bytes and signed wider integers, and gets the other signedness by an offset of
 * half the range. Gives the type that results, or VALUE_OTHER for any other field. */
static enum value_type shifted_type(const struct field *field)
{
    static const struct {
        enum value_type stored, shifted;
        double zero;
    } shifts[] = {{VALUE_UINT8, VALUE_INT8, -0x1p7},
                  {VALUE_INT16, VALUE_UINT16, 0x1p15},
                  {VALUE_INT32, VALUE_UINT32, 0x1p31},
                  {VALUE_INT64, VALUE_UINT64, 0x1p63}};
    for (size_t i = 0; i < COUNT_OF(shifts); i++)
        if (field->kind == FIELD_NUMBER && field->type == shifts[i].stored && field->scale == 1 &&
            field->zero == shifts[i].zero)
            return shifts[i].shifted;
    return VALUE_OTHER;
}

static bool is_scaled(const struct field *field)
{
    return field->scale != 1 || field->zero != 0;
}

static bool marks_gaps(const struct field *field)
{
    return field->null.length || field->has_range;
}

static enum value_type column_type(const struct field *field)
{
    switch (field->kind) {
    case FIELD_NUMBER:
    case FIELD_DIGITS:
        if (shifted_type(field) != VALUE_OTHER)
            return shifted_type(field);
        return is_scaled(field) ? VALUE_FLOAT64 : field->type;
    case FIELD_LOGICAL:
    case FIELD_BIT:
        return VALUE_BOOL;
    case FIELD_CHARS:
    case FIELD_STRING:
        return VALUE_TEXT;
    default:
        return VALUE_OTHER;
    }
}

/* ---- Decoding one column of a batch ---- */

struct span {
    char *first;
    size_t stride, rows;
};

static void apply_scale(const struct field *field, double *values, size_t rows)
{
    for (size_t row = 0; row < rows; row++)
        values[row] = values[row] * field->scale + field->zero;
}

static struct numbers doubles(const double *values)
{
    return (struct numbers){values, sizeof *values, VALUE_FLOAT64, false};
}

static void find_gaps(const struct slot *slot, struct span span, struct numbers stored)
{
    const struct field *field = slot->field;
    memset(slot->missing, 0, span.rows);
    for (size_t null = 0; null < field->null.length; null += field->size)
        for (size_t row = 0; row < span.rows; row++)
            slot->missing[row] |=
                !memcmp(span.first + row * span.stride, field->null.bytes + null, field->size);
    if (!field->has_range)
        return;
    farout_numbers_widen(stored, span.rows, slot->values, 1);
    for (size_t row = 0; row < span.rows; row++)
        slot->missing[row] |=
            slot->values[row] < field->lowest || slot->values[row] > field->highest;
}

static void decode_numbers(const struct slot *slot, struct span span, struct cells *cells)
{
    const struct field *field = slot->field;
    cells->numbers = (struct numbers){span.first, span.stride, field->type, field->swapped};
    if (marks_gaps(field))
        find_gaps(slot, span, cells->numbers);

    if (shifted_type(field) != VALUE_OTHER) {
        size_t highest = field->swapped != HOST_IS_BIG_ENDIAN ? 0 : field->size - 1;
        for (size_t row = 0; row < span.rows; row++)
            ((uint8_t *)span.first)[row * span.stride + highest] ^= 0x80;
        cells->numbers.type = shifted_type(field);
    } else if (is_scaled(field)) {
        farout_numbers_widen(cells->numbers, span.rows, slot->values, 1);
        apply_scale(field, slot->values, span.rows);
        cells->numbers = doubles(slot->values);
    }
}

static void decode_flags(const struct slot *slot, struct span span, struct cells *cells)
{
    uint8_t *flags = (uint8_t *)slot->values;
    for (size_t row = 0; row < span.rows; row++) {
        uint8_t byte = (uint8_t)span.first[row * span.stride];
        if (slot->field->kind == FIELD_BIT) {
            flags[row] = byte >> (7 - slot->element % 8) & 1;
        } else {
            flags[row] = byte == 'T';
            slot->missing[row] = byte != 'T' && byte != 'F';
        }
    }
    cells->numbers = (struct numbers){flags, 1, VALUE_BOOL, false};
}

static void decode_texts(const struct slot *slot, struct span span)
{
    for (size_t row = 0; row < span.rows; row++) {
        const char *bytes = span.first + row * span.stride;
        if (slot->field->kind == FIELD_STRING) {
            const char *string;
            memcpy(&string, bytes, sizeof string);
            slot->texts[row] = text_of(string ? string : "");
            continue;
        }
        size_t length = strnlen(bytes, slot->field->size);
        while (length && bytes[length - 1] == ' ')
            length--;
        slot->texts[row] = (struct text){bytes, length};
        if (slot->field->null.length &&
            text_is(farout_text_trim(slot->texts[row]), slot->field->null.bytes))
            slot->texts[row].length = 0;
    }
}

static farout_status decode_digits(const struct records *self, size_t column, struct span span,
                                   farout_error *error)
{
    const struct slot *slot = &self->slots[column];
    const struct field *field = slot->field;
    for (size_t row = 0; row < span.rows; row++) {
        char *bytes = span.first + row * span.stride;
        struct text text = farout_text_trim((struct text){bytes, strnlen(bytes, field->size)});
        if (field->null.length && text_is(text, field->null.bytes))
            text.length = 0;
        char *exponent = memchr(bytes, 'D', field->size);
        if (exponent)
            *exponent = 'E';
        if (farout_cell_parse(text, NOTATION_PLAIN, &slot->values[row]) == CELL_WORD)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                               "%s, row %" PRId64 ", column %s: '%.*s' is not a number",
                               self->schema.file, self->next_row + (int64_t)row,
                               field->name ? field->name : "without a name",
                               (int)min_size(text.length, 60), text.bytes);
        if (slot->texts)
            slot->texts[row] = text;
    }
    if (is_scaled(field))
        apply_scale(field, slot->values, span.rows);
    self->cells[column].numbers = doubles(slot->values);
    return FAROUT_OK;
}

static farout_status decode(const struct records *self, size_t column, size_t rows,
                            farout_error *error)
{
    const struct slot *slot = &self->slots[column];
    const struct field *field = slot->field;
    size_t within = field->kind == FIELD_BIT ? slot->element / 8 : slot->element * field->size;
    struct span span = {self->bytes + field->offset + within, self->source.record_size, rows};
    if (field->kind == FIELD_DIGITS)
        return decode_digits(self, column, span, error);
    if (field->kind == FIELD_NUMBER)
        decode_numbers(slot, span, &self->cells[column]);
    else if (field->kind == FIELD_LOGICAL || field->kind == FIELD_BIT)
        decode_flags(slot, span, &self->cells[column]);
    else
        decode_texts(slot, span);
    return FAROUT_OK;
}

/* ---- The reader ---- */

static farout_status allocate_buffers(struct records *self, size_t column, farout_error *error)
{
    struct pool *pool = &self->schema.pool;
    struct slot *slot = &self->slots[column];
    const struct field *field = slot->field;
    bool is_text = column_type(field) == VALUE_TEXT;
    bool has_own_text = is_text || (field->kind == FIELD_DIGITS && !is_scaled(field));
    if (has_own_text && (self->wanted[column] & WANT_TEXTS))
        FAROUT_TRY(POOL_TAKE(pool, slot->texts, self->capacity, error));
    if (!is_text && (field->kind != FIELD_NUMBER || is_scaled(field) || field->has_range))
        FAROUT_TRY(POOL_TAKE(pool, slot->values, self->capacity, error));
    if (field->kind == FIELD_LOGICAL || (field->kind == FIELD_NUMBER && marks_gaps(field)))
        FAROUT_TRY(POOL_TAKE(pool, slot->missing, self->capacity, error));
    self->cells[column] = (struct cells){.texts = slot->texts, .missing = slot->missing};
    return FAROUT_OK;
}

static farout_status start(struct reader *reader, const uint8_t *wanted, size_t *lanes,
                           farout_error *error)
{
    struct records *self = (struct records *)reader;
    struct job *job = self->file->archive.job;
    size_t record_size = self->source.record_size;
    *lanes = 1;
    self->wanted = wanted;
    self->capacity = farout_batch_rows(
        job, (record_size + farout_wanted_bytes(wanted, reader->column_count)) * self->parts);
    FAROUT_TRY(farout_budget_charge(job->budget, self->source.held_bytes, error));
    self->charged = self->source.held_bytes;
    FAROUT_TRY(POOL_TAKE(&self->schema.pool, self->bytes, self->capacity * record_size, error));
    FAROUT_TRY(POOL_TAKE(&self->schema.pool, self->cells, reader->column_count, error));
    for (size_t i = 0; i < reader->column_count; i++)
        if (wanted[i])
            FAROUT_TRY(allocate_buffers(self, i, error));
    if (self->source.absent_rows > 0) {
        FAROUT_TRY(POOL_TAKE(&self->schema.pool, self->all_missing, self->capacity, error));
        memset(self->all_missing, 1, self->capacity);
    }
    return FAROUT_OK;
}

static void fill_with_gaps(const struct records *self, size_t column, size_t rows)
{
    static const uint64_t zero;
    enum value_type type = self->schema.columns[column].type;
    self->cells[column].missing = self->all_missing;
    if (is_numeric(type))
        self->cells[column].numbers = (struct numbers){&zero, 0, type, false};
    for (size_t row = 0; self->slots[column].texts && row < rows; row++)
        self->slots[column].texts[row] = text_of("");
}

static farout_status read_batch(struct reader *reader, size_t lane, struct batch *batch,
                                farout_error *error)
{
    (void)lane;
    struct records *self = (struct records *)reader;
    int64_t stored_rows = reader->rows - self->source.absent_rows;
    bool is_stored = self->next_row < stored_rows;
    int64_t end = is_stored ? stored_rows : reader->rows;
    size_t rows = min_size(self->capacity, (size_t)(end - self->next_row));
    *batch = (struct batch){rows, self->cells};
    if (rows == 0)
        return FAROUT_OK;
    FAROUT_TRY(farout_monitor_check(self->file->archive.job->monitor, error));
    if (is_stored) {
        farout_status status =
            self->file->module->read(self->source.handle, self->next_row, rows, self->bytes, error);
        FAROUT_TRY(farout_records_name_file(self->file, status, error));
    }
    for (size_t i = 0; i < reader->column_count; i++) {
        if (self->wanted[i] && is_stored)
            FAROUT_TRY(decode(self, i, rows, error));
        else if (self->wanted[i])
            fill_with_gaps(self, i, rows);
    }
    self->next_row += (int64_t)rows;
    return FAROUT_OK;
}

static void close_reader(struct reader *reader)
{
    struct records *self = (struct records *)reader;
    if (self->source.handle)
        self->file->module->drop(self->source.handle);
    farout_budget_refund(self->file->archive.job->budget, self->charged);
    farout_release(self->slots);
    farout_schema_end(&self->schema);
    free(self);
}

static farout_status add_field(void *context, const struct field *found, farout_error *error)
{
    struct records *self = context;
    struct schema *schema = &self->schema;
    size_t first = schema->count;
    if (found->count == 1)
        FAROUT_TRY(farout_schema_add(schema, found->name, column_type(found), error));
    else
        FAROUT_TRY(
            farout_schema_add_vector(schema, found->name, found->count, column_type(found), error));

    struct field *field;
    FAROUT_TRY(POOL_TAKE(&schema->pool, field, 1, error));
    *field = *found;
    field->name = found->count ? schema->columns[first].name : NULL;
    field->null.bytes = farout_pool_copy(&schema->pool, found->null, error);
    if (!field->null.bytes)
        return FAROUT_ERROR_MEMORY;
    struct slot *slots = farout_grow(schema->pool.budget, self->slots, &self->slot_capacity,
                                     schema->count, sizeof *slots, error);
    if (!slots)
        return FAROUT_ERROR_MEMORY;
    self->slots = slots;
    for (size_t i = 0; i < field->count; i++) {
        slots[first + i] = (struct slot){.field = field, .element = i};
        schema->columns[first + i].is_index = field->is_index && self->parts > 1;
        schema->columns[first + i].unit = field->unit;
    }
    return FAROUT_OK;
}

/* Whether the file holds nothing but plain numbers in the records, so that they need no reader. */
static bool is_matrix(const struct records *self)
{
    const struct field *field = self->slots->field;
    return self->parts == 1 && self->file->is_plain && self->source.offset >= 0 &&
           field->kind == FIELD_NUMBER && !is_scaled(field) && !marks_gaps(field) &&
           field->unit.nanoseconds == 0 && field->count == self->schema.count &&
           field->count * field->size == self->source.record_size;
}

farout_status farout_records_open(struct archive *archive, const struct dataset *dataset,
                                  size_t parts, struct reader **reader, farout_error *error)
{
    static const struct reader_methods methods = {
        .start = start, .read = read_batch, .close = close_reader};
    struct record_file *file = (struct record_file *)archive;
    struct budget *budget = archive->job->budget;
    struct records *self = malloc(sizeof *self);
    if (!self)
        return FAROUT_FAIL_MEMORY(error);
    *self = (struct records){
        .reader = {.methods = &methods, .rows = dataset->rows},
        .file = file,
        .schema = farout_schema_start(archive->name, budget),
        .parts = parts,
    };
    *reader = &self->reader;

    size_t memory = farout_budget_limit(budget) / 5 / parts;
    farout_status status = file->module->describe(file->handle, dataset, memory, add_field, self,
                                                  &self->source, error);
    FAROUT_TRY(farout_records_name_file(file, status, error));
    if (self->schema.count == 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s: the table has no columns", archive->name);
    if (self->source.record_size > MAX_LINE_BYTES)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s: a row is longer than the limit of %zu MiB", archive->name,
                           MAX_LINE_BYTES / MIB);
    if (self->source.is_unwritten && ++file->unwritten_parts == parts)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s: %s declares %" PRId64 " rows, but the file stores next to none of "
                           "them; its writer may have stopped early",
                           archive->name, dataset->name, dataset->rows);
    self->reader.columns = self->schema.columns;
    self->reader.column_count = self->schema.count;
    if (is_matrix(self)) {
        const struct field *field = self->slots->field;
        self->matrix = (struct matrix_layout){
            .type = field->type, .swapped = field->swapped, .offset = self->source.offset};
        self->reader.matrix = &self->matrix;
    }
    return FAROUT_OK;
}
