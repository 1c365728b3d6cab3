/* Turns the record batches of an Arrow stream into columns, in place wherever the layout allows. */
#include "formats/arrow/arrow_reader.h"

#include "base/numbers.h"
#include "formats/arrow/arrow_field.h"
#include "formats/masks.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define NO_SLOT ((int64_t)-1)

enum { SAMPLE_ROWS = 4096, SAMPLE_BATCH_BYTES = 128 * KIB, MOST_ROWS = 4096 };

struct arrow_reader {
    struct reader reader;
    struct job *job;
    struct arrow_origin *origin;
    struct schema schema;
    struct arrow_field root; /* a struct of the top-level fields */
    struct row_groups groups;
    struct group_rows sought; /* what the next start selects */

    const uint8_t *wanted;
    struct field_selection *fields; /* for each top-level field */
    struct cells *cells;
    struct pool scratch; /* holds whatever of the current batch cannot be used in place */
    size_t capacity;     /* in rows */

    struct ArrowArray
        array; /* the stream's current batch, of which `taken` rows have been passed */
    int64_t taken;
    int64_t first_row; /* the number in the file of the row after those */
    size_t rows;       /* being decoded */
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
                           struct slots selection, size_t rows, const uint8_t *missing, char *out)
{
    size_t size = farout_value_size(field->stored);
    for (size_t row = 0; row < rows; row++, out += size) {
        if (missing && missing[row])
            continue;
        int64_t slot = selected(selection, row);
        if (field->kind == KIND_BITS)
            *out = (char)arrow_bit(array->buffers[1], slot);
        else if (field->kind == KIND_DECIMAL)
            memcpy(out, &(double){farout_arrow_decimal(field, array, slot)}, size);
        else
            memcpy(out, (const char *)array->buffers[1] + (size_t)slot * size, size);
    }
}

static farout_status decode_numbers(struct arrow_reader *self, const struct arrow_field *field,
                                    const struct ArrowArray *array, struct slots selection,
                                    struct cells *cells, farout_error *error)
{
    size_t size = farout_value_size(field->stored);
    if (field->kind == KIND_NUMBER && !selection.positions) {
        cells->numbers =
            (struct numbers){(const char *)array->buffers[1] + (size_t)selection.first * size,
                             (size_t)selection.step * size, field->stored, false};
        return FAROUT_OK;
    }
    char *values;
    FAROUT_TRY(POOL_TAKE(&self->scratch, values, self->rows * size, error));
    gather_numbers(field, array, selection, self->rows, cells->missing, values);
    cells->numbers = (struct numbers){values, size, field->stored, false};
    return FAROUT_OK;
}

static farout_status decode_texts(struct arrow_reader *self, const struct arrow_field *field,
                                  const struct ArrowArray *array, struct slots selection,
                                  struct cells *cells, farout_error *error)
{
    struct text *texts;
    FAROUT_TRY(POOL_TAKE(&self->scratch, texts, self->rows, error));
    cells->texts = texts;
    for (size_t row = 0; row < self->rows; row++) {
        texts[row] = text_of("");
        if (!cells->missing || !cells->missing[row])
            FAROUT_TRY(farout_arrow_text(field, array, selected(selection, row), &self->scratch,
                                         &texts[row], error));
    }
    return FAROUT_OK;
}

static farout_status decode_leaf(struct arrow_reader *self, const struct arrow_field *field,
                                 const struct ArrowArray *array, struct slots selection,
                                 size_t column, farout_error *error)
{
    struct cells *cells = &self->cells[column];
    *cells = (struct cells){0};
    if (field->kind == KIND_NULL || selection.positions || arrow_has_nulls(array)) {
        uint8_t *missing;
        FAROUT_TRY(POOL_TAKE(&self->scratch, missing, self->rows, error));
        for (size_t row = 0; row < self->rows; row++)
            missing[row] = field->kind == KIND_NULL || valid_slot(array, selection, row) == NO_SLOT;
        cells->missing = missing;
    }
    bool numeric = is_numeric(self->schema.columns[column].type);
    if (numeric)
        FAROUT_TRY(decode_numbers(self, field, array, selection, cells, error));
    cells->are_decimals = field->kind == KIND_DECIMAL;
    if ((self->wanted[column] & WANT_TEXTS) && (!numeric || cells->are_decimals))
        return decode_texts(self, field, array, selection, cells, error);
    return FAROUT_OK;
}

/* ---- Nested types ---- */

/* Replaces a selection of lists by one of their first elements. */
static farout_status enter_lists(struct arrow_reader *self, const struct arrow_field *field,
                                 const struct ArrowArray *array, struct slots *selection,
                                 farout_error *error)
{
    int64_t *positions;
    FAROUT_TRY(POOL_TAKE(&self->scratch, positions, self->rows, error));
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
static farout_status enter_dictionary(struct arrow_reader *self, const struct arrow_field *field,
                                      const struct ArrowArray *array, struct slots *selection,
                                      farout_error *error)
{
    int64_t *positions;
    FAROUT_TRY(POOL_TAKE(&self->scratch, positions, self->rows, error));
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
        positions[row] = index;
    }
    *selection = (struct slots){0, 0, positions};
    return FAROUT_OK;
}

static farout_status enter_structs(struct arrow_reader *self, const struct ArrowArray *array,
                                   struct slots *selection, farout_error *error)
{
    if (!arrow_has_nulls(array))
        return FAROUT_OK;
    int64_t *positions;
    FAROUT_TRY(POOL_TAKE(&self->scratch, positions, self->rows, error));
    for (size_t row = 0; row < self->rows; row++)
        positions[row] = valid_slot(array, *selection, row);
    *selection = (struct slots){0, 0, positions};
    return FAROUT_OK;
}

/* Whether the stream's batches have this top-level field. */
static bool is_given(const struct arrow_reader *self, size_t field)
{
    return !self->origin->select || self->fields[field].wanted;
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
        FAROUT_TRY(enter_structs(self, array, &selection, error));
        struct ArrowArray *const *child = array->children;
        for (size_t i = 0; i < field->child_count; column += field->children[i++].columns) {
            if (field != &self->root || is_given(self, i))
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

static void pass_rows(struct arrow_reader *self, int64_t count)
{
    self->taken += count;
    self->first_row += count;
}

/* Counts the picked rows that are to be decoded next, once it has found an array that has any. */
static farout_status find_picked(struct arrow_reader *self, farout_error *error)
{
    const struct group_rows *sought = &self->sought;
    size_t most = min_size(sought->picked_count, self->capacity);
    for (self->rows = 0; most > 0; pass_rows(self, self->array.length - self->taken)) {
        FAROUT_TRY(refill(self, error));
        int64_t end = self->first_row + self->array.length - self->taken;
        while (self->rows < most && sought->picked[self->rows] < end)
            self->rows++;
        if (self->rows > 0 || !self->array.release)
            break;
    }
    return FAROUT_OK;
}

static farout_status read_batch(struct reader *reader, size_t lane, struct batch *batch,
                                farout_error *error)
{
    (void)lane;
    struct arrow_reader *self = (struct arrow_reader *)reader;
    struct group_rows *sought = &self->sought;
    farout_pool_clear(&self->scratch);
    FAROUT_TRY(sought->picked ? find_picked(self, error) : refill(self, error));
    struct slots selection = {self->taken, 1, sought->picked};
    if (sought->picked)
        selection.first -= self->first_row;
    else
        self->rows = min_size((size_t)(self->array.length - self->taken), self->capacity);
    if (self->rows)
        FAROUT_TRY(decode(self, &self->root, &self->array, selection, 0, error));
    if (sought->picked) {
        sought->picked += self->rows;
        sought->picked_count -= self->rows;
    } else {
        pass_rows(self, (int64_t)self->rows);
    }
    *batch = (struct batch){self->rows, self->cells};
    return FAROUT_OK;
}

/* Has the producer give only these rows, and only the wanted fields, if it can. */
static farout_status select_rows(struct arrow_reader *self, struct group_rows rows,
                                 farout_error *error)
{
    struct arrow_origin *origin = self->origin;
    if (!origin->select)
        return FAROUT_OK;
    release_array(self);
    if (origin->stream.release)
        origin->stream.release(&origin->stream);
    self->first_row = rows.number;
    return origin->select(origin, (struct arrow_selection){self->fields, rows}, error);
}

static farout_status start(struct reader *reader, const uint8_t *wanted, size_t *lanes,
                           farout_error *error)
{
    struct arrow_reader *self = (struct arrow_reader *)reader;
    *lanes = 1;
    self->wanted = wanted;
    self->capacity = min_size(
        farout_batch_rows(self->job, farout_wanted_bytes(wanted, reader->column_count)), MOST_ROWS);
    for (size_t i = 0; i < self->root.child_count; i++) {
        const struct arrow_field *field = &self->root.children[i];
        self->fields[i] = (struct field_selection){
            any_wanted(wanted, field->columns), field->kind >= KIND_FIXED_LIST ? field->size : 0};
        wanted += field->columns;
    }
    return select_rows(self, self->sought, error);
}

/* ---- Row groups ---- */

static struct arrow_reader *reader_of(struct row_groups *groups)
{
    return (struct arrow_reader *)((char *)groups - offsetof(struct arrow_reader, groups));
}

static void seek(struct row_groups *groups, struct group_rows rows)
{
    reader_of(groups)->sought = rows;
}

static farout_status describe(struct row_groups *groups, size_t index, struct row_group *group,
                              farout_error *error)
{
    struct arrow_reader *self = reader_of(groups);
    struct arrow_selection selection = {self->fields, {.group = index}};
    return self->origin->describe(self->origin, selection, group, error);
}

static struct bounds find_bounds(struct row_groups *groups, size_t index, const char *column)
{
    struct arrow_origin *origin = reader_of(groups)->origin;
    return origin->bounds ? origin->bounds(origin, index, column)
                          : (struct bounds){-INFINITY, INFINITY};
}

/* ---- Opening and closing ---- */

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
    farout_pool_clear(&self->scratch);
    farout_schema_end(&self->schema);
    free(self);
}

/* Measures the lists of the first rows, however the batches cut them. A stream that cannot start
 * over gives only its first batch. */
static farout_status sample(struct arrow_reader *self, int64_t *rows, farout_error *error)
{
    struct arrow_field *fields = self->root.children;
    for (size_t i = 0; i < self->root.child_count; i++)
        self->fields[i].wanted = farout_arrow_field_needs_sample(&fields[i]);
    FAROUT_TRY(select_rows(
        self, (struct group_rows){.count = SAMPLE_ROWS, .batch_bytes = SAMPLE_BATCH_BYTES}, error));
    for (*rows = 0;; self->taken = self->array.length) {
        FAROUT_TRY(refill(self, error));
        int64_t count =
            (int64_t)min_size((size_t)self->array.length, (size_t)(SAMPLE_ROWS - *rows));
        for (size_t i = 0, given = 0; count > 0 && i < self->root.child_count; i++)
            if (is_given(self, i))
                farout_arrow_field_measure(&fields[i], self->array.children[given++],
                                           self->array.offset, count);
        *rows += count;
        if (count == 0 || !self->origin->select)
            return FAROUT_OK;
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

    FAROUT_TRY(POOL_TAKE(&self->schema.pool, self->fields, self->root.child_count, error));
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
        for (size_t later = 1; later < field->columns; later++)
            self->schema.columns[self->schema.count - later].shares_field = true;
    }
    self->root.columns = self->schema.count;
    self->reader.groups = origin->groups > 0 ? &self->groups : NULL;
    return POOL_TAKE(&self->schema.pool, self->cells, self->schema.count, error);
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
        .groups = {origin->groups, origin->metadata, seek, describe, find_bounds},
        .sought = EVERY_ROW,
        .scratch = {.budget = job->budget},
    };
    *reader = &self->reader;
    FAROUT_TRY(read_schema(self, error));
    self->reader.columns = self->schema.columns;
    self->reader.column_count = self->schema.count;
    return farout_masks_apply(origin->name, job, reader, error);
}
