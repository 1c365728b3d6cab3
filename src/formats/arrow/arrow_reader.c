/* Turns the record batches of an Arrow stream into columns, in place wherever the layout allows. */
#include "formats/arrow/arrow_reader.h"

#include "base/numbers.h"
#include "formats/arrow/arrow_field.h"
#include "formats/masks.h"

#include <inttypes.h>
#include <stdlib.h>

#define NO_SLOT ((int64_t)-1)

enum { SAMPLE_ROWS = 4096 };

/* Where a column's values go when they cannot be used in place. */
struct column_buffers {
    uint64_t *values;
    uint8_t *missing;
    struct text *texts;
};

struct arrow_reader {
    struct reader reader;
    struct job *job;
    struct arrow_origin *origin;
    struct schema schema;
    struct arrow_field root; /* a struct of the top-level fields */

    const uint8_t *wanted;
    bool *wanted_fields;
    bool must_restart; /* sampling has used up a batch */
    bool narrowed;     /* the stream holds only the wanted fields */
    struct cells *cells;
    struct column_buffers *buffers;
    struct pool texts; /* those made for the current batch */
    size_t capacity;   /* in rows */

    struct ArrowArray array; /* the stream's current batch, of which `taken` rows have been given */
    int64_t taken;
    int64_t first_row; /* of the rows being decoded, in the whole stream */
    size_t rows;
};

/* Which slot of an array holds each row: `first` plus either its entry in `positions` or `step`
 * times its number. A row has no slot if a list or struct around the array is null there. */
struct slots {
    int64_t first, step;
    const int64_t *positions;
};

static int64_t selected(struct slots selection, size_t row)
{
    if (!selection.positions)
        return selection.first + (int64_t)row * selection.step;
    int64_t position = selection.positions[row];
    return position == NO_SLOT ? NO_SLOT : selection.first + position;
}

static int64_t valid_slot(const struct ArrowArray *array, struct slots selection, size_t row)
{
    int64_t slot = selected(selection, row);
    return slot == NO_SLOT || arrow_is_null(array, slot) ? NO_SLOT : slot;
}

/* ---- Leaves ---- */

static void gather_numbers(const struct arrow_field *field, const struct ArrowArray *array,
                           struct slots selection, size_t rows, struct column_buffers *buffers)
{
    size_t size = farout_value_size(field->stored);
    for (size_t row = 0; row < rows; row++) {
        if (buffers->missing[row])
            continue;
        int64_t slot = selected(selection, row);
        char *out = (char *)buffers->values + row * size;
        if (field->kind == KIND_BITS)
            *out = (char)arrow_bit(array->buffers[1], slot);
        else if (field->kind == KIND_DECIMAL)
            memcpy(out, &(double){farout_arrow_decimal(field, array, slot)}, size);
        else
            memcpy(out, (const char *)array->buffers[1] + (size_t)slot * size, size);
    }
}

static farout_status decode_leaf(struct arrow_reader *self, const struct arrow_field *field,
                                 const struct ArrowArray *array, struct slots selection,
                                 size_t column, farout_error *error)
{
    struct column_buffers *buffers = &self->buffers[column];
    struct cells *cells = &self->cells[column];
    bool has_gaps = field->kind == KIND_NULL || selection.positions || arrow_has_nulls(array);
    if (has_gaps)
        for (size_t row = 0; row < self->rows; row++)
            buffers->missing[row] =
                field->kind == KIND_NULL || valid_slot(array, selection, row) == NO_SLOT;
    else if (cells->missing)
        memset(buffers->missing, 0, self->capacity);
    cells->missing = has_gaps ? buffers->missing : NULL;

    if (buffers->values) {
        size_t size = farout_value_size(field->stored);
        cells->numbers = (struct numbers){buffers->values, size, field->stored, false};
        if (field->kind == KIND_NUMBER && !selection.positions) {
            cells->numbers.first = (const char *)array->buffers[1] + (size_t)selection.first * size;
            cells->numbers.stride = (size_t)selection.step * size;
        } else {
            gather_numbers(field, array, selection, self->rows, buffers);
        }
    }

    cells->texts = buffers->texts;
    for (size_t row = 0; buffers->texts && row < self->rows; row++) {
        buffers->texts[row] = text_of("");
        if (!buffers->missing[row])
            FAROUT_TRY(farout_arrow_text(field, array, selected(selection, row), &self->texts,
                                         &buffers->texts[row], error));
    }
    return FAROUT_OK;
}

/* ---- Nested types ---- */

/* Replaces a selection of lists by one of their first elements. */
static farout_status enter_lists(const struct arrow_reader *self, const struct arrow_field *field,
                                 const struct ArrowArray *array, struct slots *selection,
                                 farout_error *error)
{
    int64_t *positions = field->positions;
    bool regular = true;
    for (size_t row = 0; row < self->rows; row++) {
        int64_t slot = valid_slot(array, *selection, row);
        int64_t length =
            slot == NO_SLOT ? 0 : farout_arrow_list(field, array, slot, &positions[row]);
        if (length == 0)
            positions[row] = NO_SLOT;
        else if (length != (int64_t)field->size)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                               "%s, row %" PRId64 ", column %s: the list has %" PRId64
                               " values where earlier rows have %zu; leave it out with --exclude",
                               self->origin->name, self->first_row + (int64_t)row, field->name,
                               length, field->size);
        regular = regular && length && positions[row] == positions[0] + (int64_t)row * length;
    }
    *selection = regular ? (struct slots){positions[0], (int64_t)field->size, NULL}
                         : (struct slots){0, 0, positions};
    return FAROUT_OK;
}

/* Replaces a selection of dictionary indices by one of the values that they stand for. */
static farout_status enter_dictionary(const struct arrow_reader *self,
                                      const struct arrow_field *field,
                                      const struct ArrowArray *array, struct slots *selection,
                                      farout_error *error)
{
    for (size_t row = 0; row < self->rows; row++) {
        int64_t slot = valid_slot(array, *selection, row);
        int64_t index = NO_SLOT;
        if (slot != NO_SLOT) {
            index = farout_arrow_integer(array->buffers[1], field->stored, slot);
            if (index < 0 || index >= array->dictionary->length)
                return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                                   "%s, row %" PRId64 ", column %s: the value is not in the "
                                   "column's dictionary",
                                   self->origin->name, self->first_row + (int64_t)row, field->name);
        }
        field->positions[row] = index;
    }
    *selection = (struct slots){0, 0, field->positions};
    return FAROUT_OK;
}

static void enter_structs(const struct arrow_reader *self, const struct arrow_field *field,
                          const struct ArrowArray *array, struct slots *selection)
{
    if (!arrow_has_nulls(array))
        return;
    for (size_t row = 0; row < self->rows; row++)
        field->positions[row] = valid_slot(array, *selection, row);
    *selection = (struct slots){0, 0, field->positions};
}

/* Fills the cells of the field's columns, the first of which is `column`. */
static farout_status decode(struct arrow_reader *self, const struct arrow_field *field,
                            const struct ArrowArray *array, struct slots selection, size_t column,
                            farout_error *error)
{
    if (!any_wanted(self->wanted + column, field->columns))
        return FAROUT_OK;
    selection.first += array->offset;
    if (field->kind < KIND_STRUCT)
        return decode_leaf(self, field, array, selection, column, error);

    if (field->kind == KIND_DICTIONARY) {
        FAROUT_TRY(enter_dictionary(self, field, array, &selection, error));
        return decode(self, field->children, array->dictionary, selection, column, error);
    }
    if (field->kind == KIND_STRUCT) {
        enter_structs(self, field, array, &selection);
        struct ArrowArray *const *child = array->children;
        for (size_t i = 0; i < field->child_count; column += field->children[i++].columns) {
            if (field != &self->root || !self->narrowed || self->wanted_fields[i])
                FAROUT_TRY(decode(self, &field->children[i], *child++, selection, column, error));
        }
        return FAROUT_OK;
    }
    FAROUT_TRY(enter_lists(self, field, array, &selection, error));
    for (size_t i = 0; i < field->size; i++, selection.first++)
        FAROUT_TRY(decode(self, field->children, array->children[0], selection,
                          column + i * field->children->columns, error));
    return FAROUT_OK;
}

/* ---- The stream ---- */

farout_status farout_arrow_check(struct arrow_origin *origin, int code, farout_error *error)
{
    if (code == 0)
        return FAROUT_OK;
    const char *cause = origin->stream.get_last_error(&origin->stream);
    return origin->fail(origin, cause ? cause : strerror(code), error);
}

static void release_array(struct arrow_reader *self)
{
    if (self->array.release)
        self->array.release(&self->array);
    self->array = (struct ArrowArray){0};
    self->taken = 0;
}

/* Afterwards the array has rows left, unless the stream has ended. */
static farout_status refill(struct arrow_reader *self, farout_error *error)
{
    struct ArrowArrayStream *stream = &self->origin->stream;
    while (self->taken == self->array.length) {
        release_array(self);
        FAROUT_TRY(farout_monitor_check(self->job->monitor, error));
        struct ArrowArray next = {0};
        FAROUT_TRY(farout_arrow_check(self->origin, stream->get_next(stream, &next), error));
        if (!next.release)
            break;
        self->array = next;
    }
    return FAROUT_OK;
}

static farout_status read_batch(struct reader *reader, size_t lane, struct batch *batch,
                                farout_error *error)
{
    (void)lane;
    struct arrow_reader *self = (struct arrow_reader *)reader;
    farout_pool_clear(&self->texts);
    FAROUT_TRY(refill(self, error));
    self->rows = min_size((size_t)(self->array.length - self->taken), self->capacity);
    if (self->rows)
        FAROUT_TRY(decode(self, &self->root, &self->array, (struct slots){self->taken, 1, NULL}, 0,
                          error));
    self->taken += (int64_t)self->rows;
    self->first_row += (int64_t)self->rows;
    *batch = (struct batch){self->rows, self->cells};
    return FAROUT_OK;
}

/* Allocates the buffers of the field's wanted columns, the first of which is `column`. */
static farout_status allocate_buffers(struct arrow_reader *self, struct arrow_field *field,
                                      size_t column, farout_error *error)
{
    struct pool *pool = &self->schema.pool;
    if (!any_wanted(self->wanted + column, field->columns))
        return FAROUT_OK;
    if (field->kind >= KIND_STRUCT) {
        if (!field->positions)
            FAROUT_TRY(POOL_TAKE(pool, field->positions, self->capacity, error));
        struct arrow_field *child = field->children;
        for (size_t end = column + field->columns; column < end;) {
            FAROUT_TRY(allocate_buffers(self, child, column, error));
            column += child->columns;
            child += field->kind == KIND_STRUCT;
        }
        return FAROUT_OK;
    }

    struct column_buffers *buffers = &self->buffers[column];
    bool numeric = is_numeric(self->schema.columns[column].type);
    FAROUT_TRY(POOL_TAKE(pool, buffers->missing, self->capacity, error));
    if (numeric)
        FAROUT_TRY(POOL_TAKE(pool, buffers->values, self->capacity, error));
    if ((self->wanted[column] & WANT_TEXTS) && (!numeric || field->kind == KIND_DECIMAL))
        FAROUT_TRY(POOL_TAKE(pool, buffers->texts, self->capacity, error));
    return FAROUT_OK;
}

/* Has the producer skip the fields that nobody wants, where it can. */
static farout_status narrow(struct arrow_reader *self, farout_error *error)
{
    size_t fields = self->root.child_count;
    size_t kept = 0;
    FAROUT_TRY(POOL_TAKE(&self->schema.pool, self->wanted_fields, fields, error));
    for (size_t i = 0, column = 0; i < fields; column += self->root.children[i++].columns) {
        self->wanted_fields[i] = any_wanted(self->wanted + column, self->root.children[i].columns);
        kept += self->wanted_fields[i];
    }
    if (!self->origin->narrow || (kept == fields && !self->must_restart))
        return FAROUT_OK;
    self->wanted_fields[0] |= kept == 0; /* rows must still be counted */
    release_array(self);
    self->origin->stream.release(&self->origin->stream);
    self->narrowed = true;
    return self->origin->narrow(self->origin, self->wanted_fields, error);
}

static farout_status start(struct reader *reader, const uint8_t *wanted, size_t *lanes,
                           farout_error *error)
{
    struct arrow_reader *self = (struct arrow_reader *)reader;
    *lanes = 1;
    self->wanted = wanted;
    self->capacity =
        farout_batch_rows(self->job, farout_wanted_bytes(wanted, reader->column_count));
    FAROUT_TRY(POOL_TAKE(&self->schema.pool, self->cells, reader->column_count, error));
    FAROUT_TRY(POOL_TAKE(&self->schema.pool, self->buffers, reader->column_count, error));
    FAROUT_TRY(allocate_buffers(self, &self->root, 0, error));
    return narrow(self, error);
}

void farout_arrow_close(struct arrow_origin *origin)
{
    if (origin->stream.release)
        origin->stream.release(&origin->stream);
    origin->close(origin);
}

static void close_reader(struct reader *reader)
{
    struct arrow_reader *self = (struct arrow_reader *)reader;
    release_array(self);
    farout_arrow_close(self->origin);
    farout_pool_clear(&self->texts);
    farout_schema_end(&self->schema);
    free(self);
}

/* Measures the lists of the first rows, however the batches cut them. A stream that cannot start
 * over gives only its first batch. */
static farout_status sample(struct arrow_reader *self, int64_t *rows, farout_error *error)
{
    for (*rows = 0;; self->taken = self->array.length) {
        FAROUT_TRY(refill(self, error));
        int64_t count =
            (int64_t)min_size((size_t)self->array.length, (size_t)(SAMPLE_ROWS - *rows));
        farout_arrow_field_measure(&self->root, &self->array, 0, count);
        *rows += count;
        if (count == 0 || *rows == SAMPLE_ROWS || !self->origin->narrow)
            return FAROUT_OK;
        self->must_restart = true;
    }
}

static farout_status read_schema(struct arrow_reader *self, farout_error *error)
{
    struct arrow_origin *origin = self->origin;
    struct ArrowSchema type;
    FAROUT_TRY(
        farout_arrow_check(origin, origin->stream.get_schema(&origin->stream, &type), error));
    farout_status status = farout_arrow_field_parse(&type, &self->schema, &self->root, error);
    type.release(&type);
    FAROUT_TRY(status);
    if (self->root.kind != KIND_STRUCT || self->root.child_count == 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s has no columns", origin->name);

    if (farout_arrow_field_needs_sample(&self->root)) {
        int64_t rows;
        FAROUT_TRY(sample(self, &rows, error));
        if (rows == 0) { /* it cannot show its columns, so it must not contradict other files */
            self->reader.rows = 0;
            return FAROUT_OK;
        }
    }
    for (size_t i = 0; i < self->root.child_count; i++) {
        struct arrow_field *field = &self->root.children[i];
        FAROUT_TRY(farout_arrow_field_expand(field, field->name, &self->schema, error));
    }
    self->root.columns = self->schema.count;
    return FAROUT_OK;
}

farout_status farout_arrow_open(struct arrow_origin *origin, struct job *job,
                                struct reader **reader, farout_error *error)
{
    static const struct reader_methods methods = {
        .start = start, .read = read_batch, .close = close_reader};
    struct arrow_reader *self = malloc(sizeof *self);
    if (!self) {
        farout_arrow_close(origin);
        return FAROUT_FAIL_MEMORY(error);
    }
    *self = (struct arrow_reader){
        .reader = {.methods = &methods, .rows = origin->rows},
        .job = job,
        .origin = origin,
        .schema = farout_schema_start(origin->name, job->budget),
        .texts = {.budget = job->budget},
    };
    *reader = &self->reader;
    FAROUT_TRY(read_schema(self, error));
    self->reader.columns = self->schema.columns;
    self->reader.column_count = self->schema.count;
    return farout_masks_apply(origin->name, job, reader, error);
}
