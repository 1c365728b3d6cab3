/* Wraps a schema or a batch in one that has two more children. */
#include "result/emit/added_columns.h"

#include "base/numbers.h"
#include "formats/arrow/arrow_unowned.h"

#include <limits.h>
#include <math.h>

enum { SCORE, OUTLIER, ADDED };

farout_status farout_added_schema(struct emitter *emitter, const struct ArrowSchema *schema,
                                  struct ArrowSchema *whole, farout_error *error)
{
    static const char *const formats[ADDED] = {[SCORE] = "g", [OUTLIER] = "b"};
    size_t own = (size_t)schema->n_children, count = own + (emitter->added[0] ? ADDED : 0);
    struct ArrowSchema *fields;
    *whole = *schema;
    whole->n_children = (int64_t)count;
    whole->release = release_unowned_schema;
    FAROUT_TRY(POOL_TAKE(&emitter->pool, fields, count, error));
    FAROUT_TRY(POOL_TAKE(&emitter->pool, whole->children, count, error));
    for (size_t c = 0; c < count; c++) {
        fields[c] = c < own ? *schema->children[c]
                            : (struct ArrowSchema){.format = formats[c - own],
                                                   .name = emitter->added[c - own],
                                                   .flags = ARROW_FLAG_NULLABLE};
        fields[c].release = release_unowned_schema;
        whole->children[c] = &fields[c];
    }
    return FAROUT_OK;
}

/* One allocation, in which the scores and two bitmaps follow the list of children. */
struct wider_batch {
    struct ArrowArray inner, added[ADDED];
    const void *buffers[ADDED][2];
    struct ArrowArray *children[];
};

static void release_wider(struct ArrowArray *batch)
{
    struct wider_batch *wider = batch->private_data;
    wider->inner.release(&wider->inner);
    farout_release(wider);
    batch->release = NULL;
}

/* One bitmap is both the validity of the scores and the values of the outlier flags. */
static void fill_added(struct wider_batch *wider, struct row_choice choice, double *scores,
                       size_t rows)
{
    uint8_t *outliers = mempcpy(scores, choice.scores, rows * sizeof *scores);
    uint8_t *scored = outliers + divide_up(rows, CHAR_BIT);
    for (size_t i = 0; i < rows; i++) {
        outliers[i / CHAR_BIT] |= !isnan(scores[i]) << i % CHAR_BIT;
        scored[i / CHAR_BIT] |= choice.scored[i] << i % CHAR_BIT;
    }
    const void *buffers[ADDED][2] = {[SCORE] = {outliers, scores}, [OUTLIER] = {scored, outliers}};
    memcpy(wider->buffers, buffers, sizeof buffers);
    for (size_t c = 0; c < ADDED; c++) {
        wider->added[c] = (struct ArrowArray){.length = (int64_t)rows,
                                              .null_count = -1,
                                              .n_buffers = 2,
                                              .buffers = wider->buffers[c],
                                              .release = release_unowned_array};
        wider->children[wider->inner.n_children + (int64_t)c] = &wider->added[c];
    }
}

farout_status farout_added_batch(struct emitter *emitter, struct row_choice choice,
                                 struct ArrowArray *batch, farout_error *error)
{
    if (!emitter->added[0])
        return FAROUT_OK;
    size_t rows = (size_t)batch->length, own = (size_t)batch->n_children;
    size_t bytes = sizeof(struct wider_batch) + (own + ADDED) * sizeof(struct ArrowArray *) +
                   rows * sizeof(double) + ADDED * divide_up(rows, CHAR_BIT);
    struct wider_batch *wider = farout_allocate(emitter->job->budget, bytes, 1, error);
    if (!wider)
        return FAROUT_ERROR_MEMORY;
    wider->inner = *batch;
    for (size_t c = 0; c < own; c++)
        wider->children[c] = batch->children[c];
    fill_added(wider, choice, (double *)(wider->children + own + ADDED), rows);
    batch->n_children += ADDED;
    batch->children = wider->children;
    batch->private_data = wider;
    batch->release = release_wider;
    return FAROUT_OK;
}
