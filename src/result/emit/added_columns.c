/* Wraps a schema or a batch in one that has more children. */
#include "result/emit/added_columns.h"

#include "base/numbers.h"
#include "formats/arrow/arrow_unowned.h"

#include <limits.h>

static const char *format_of(const struct emitted_column *added)
{
    return added->type == VALUE_BOOL ? "b" : added->type == VALUE_INT64 ? "l" : "g";
}

farout_status farout_added_schema(struct emitter *emitter, const struct ArrowSchema *schema,
                                  struct ArrowSchema *whole, farout_error *error)
{
    size_t own = (size_t)schema->n_children, count = own + emitter->added_width;
    struct ArrowSchema *fields;
    *whole = *schema;
    whole->n_children = (int64_t)count;
    whole->release = release_unowned_schema;
    FAROUT_TRY(POOL_TAKE(&emitter->pool, fields, count, error));
    FAROUT_TRY(POOL_TAKE(&emitter->pool, whole->children, count, error));
    for (size_t c = 0; c < count; c++) {
        fields[c] = c < own ? *schema->children[c]
                            : (struct ArrowSchema){.format = format_of(&emitter->added[c - own]),
                                                   .name = emitter->added[c - own].name,
                                                   .flags = ARROW_FLAG_NULLABLE};
        fields[c].release = release_unowned_schema;
        whole->children[c] = &fields[c];
    }
    return FAROUT_OK;
}

/* One allocation, in which the values and validity of each added column follow the list of
 * children. */
struct wider_batch {
    struct ArrowArray inner, added[MOST_ADDED];
    const void *buffers[MOST_ADDED][2];
    struct ArrowArray *children[];
};

static void release_wider(struct ArrowArray *batch)
{
    struct wider_batch *wider = batch->private_data;
    wider->inner.release(&wider->inner);
    farout_release(wider);
    batch->release = NULL;
}

/* Of one added column's values and validity. It is a multiple of 8, so that the next is aligned. */
static size_t column_bytes(size_t rows)
{
    return (rows + divide_up(rows, 64)) * sizeof(int64_t);
}

static void fill_added(struct wider_batch *wider, size_t c, bool is_flag, struct row_choice choice,
                       uint8_t *values)
{
    size_t rows = (size_t)wider->inner.length;
    uint8_t *validity = values + rows * sizeof(int64_t);
    for (size_t i = 0; i < rows; i++)
        validity[i / CHAR_BIT] |= choice.known[c][i] << i % CHAR_BIT;
    for (size_t i = 0; is_flag && i < rows; i++)
        values[i / CHAR_BIT] |= choice.values[c][i].integer << i % CHAR_BIT;
    if (!is_flag)
        memcpy(values, choice.values[c], rows * sizeof(int64_t));
    wider->buffers[c][0] = validity;
    wider->buffers[c][1] = values;
    wider->added[c] = (struct ArrowArray){.length = (int64_t)rows,
                                          .null_count = -1,
                                          .n_buffers = 2,
                                          .buffers = wider->buffers[c],
                                          .release = release_unowned_array};
    wider->children[wider->inner.n_children + (int64_t)c] = &wider->added[c];
}

farout_status farout_added_batch(struct emitter *emitter, struct row_choice choice,
                                 struct ArrowArray *batch, farout_error *error)
{
    size_t added = emitter->added_width, own = (size_t)batch->n_children;
    if (added == 0)
        return FAROUT_OK;
    size_t each = column_bytes((size_t)batch->length);
    size_t bytes =
        sizeof(struct wider_batch) + (own + added) * sizeof(struct ArrowArray *) + added * each;
    struct wider_batch *wider = farout_allocate(emitter->job->budget, bytes, 1, error);
    if (!wider)
        return FAROUT_ERROR_MEMORY;
    wider->inner = *batch;
    for (size_t c = 0; c < own; c++)
        wider->children[c] = batch->children[c];
    uint8_t *columns = (uint8_t *)(wider->children + own + added);
    for (size_t c = 0; c < added; c++)
        fill_added(wider, c, emitter->added[c].type == VALUE_BOOL, choice, columns + c * each);
    batch->n_children += (int64_t)added;
    batch->children = wider->children;
    batch->private_data = wider;
    batch->release = release_wider;
    return FAROUT_OK;
}
