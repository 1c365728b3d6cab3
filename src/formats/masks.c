/* Folds mask columns into the columns that they describe. */
#include "formats/masks.h"

#include "formats/schema.h"

#include <stdlib.h>

#define SUFFIX ".mask"

struct column_origin {
    size_t column, mask; /* in the inner reader; `mask` is 0 when there is none */
};

struct masked {
    struct reader reader;
    struct reader *inner;
    struct schema schema;
    struct column_origin *origins;
    const uint8_t *wanted;
    uint8_t *inner_wanted;
    struct cells *cells;
    struct pool gaps; /* of the current batch */
};

/* Whether `mask` is `name` with the suffix at `stem`, as a.mask[2] is a[2]. */
static bool is_mask_of(const struct column *mask, const struct column *data, size_t stem)
{
    return mask->type == VALUE_BOOL && mask->name && data->name &&
           strlen(mask->name) >= stem + strlen(SUFFIX) && !strncmp(mask->name, data->name, stem) &&
           !strncmp(mask->name + stem, SUFFIX, strlen(SUFFIX)) &&
           !strcmp(mask->name + stem + strlen(SUFFIX), data->name + stem);
}

/* How many columns from `first` on mask as many columns before it. */
static size_t mask_width(const struct reader *reader, size_t first)
{
    const struct column *columns = reader->columns;
    const char *name = columns[first].name;
    const char *suffix = name && columns[first].type == VALUE_BOOL ? strstr(name, SUFFIX) : NULL;
    if (!suffix)
        return 0;
    size_t stem = (size_t)(suffix - name);
    size_t width = 1;
    while (suffix[strlen(SUFFIX)] == '[' && first + width < reader->column_count &&
           columns[first + width].name &&
           !strncmp(columns[first + width].name, name, stem + strlen(SUFFIX "[")))
        width++;
    if (width > first)
        return 0;
    for (size_t i = 0; i < width; i++)
        if (!is_mask_of(&columns[first + i], &columns[first - width + i], stem))
            return 0;
    return width;
}

static farout_status start(struct reader *reader, const uint8_t *wanted, size_t *lanes,
                           farout_error *error)
{
    struct masked *self = (struct masked *)reader;
    uint8_t *inner_wanted = memset(self->inner_wanted, 0, self->inner->column_count);
    for (size_t i = 0; i < reader->column_count; i++) {
        inner_wanted[self->origins[i].column] = wanted[i];
        if (wanted[i] && self->origins[i].mask)
            inner_wanted[self->origins[i].mask] = WANT_NUMBERS;
    }
    self->wanted = wanted;
    *lanes = 1;
    return self->inner->methods->start(self->inner, inner_wanted, &(size_t){1}, error);
}

static farout_status read_batch(struct reader *reader, size_t lane, struct batch *batch,
                                farout_error *error)
{
    (void)lane;
    struct masked *self = (struct masked *)reader;
    struct batch inner;
    FAROUT_TRY(farout_next_batch(self->inner, &inner, error));
    farout_pool_clear(&self->gaps);
    double *flags;
    FAROUT_TRY(POOL_TAKE(&self->gaps, flags, inner.rows, error));
    for (size_t i = 0; inner.rows && i < reader->column_count; i++) {
        struct column_origin origin = self->origins[i];
        struct cells *cells = &self->cells[i];
        *cells = inner.columns[origin.column];
        if (!self->wanted[i] || !origin.mask)
            continue;
        uint8_t *missing;
        FAROUT_TRY(POOL_TAKE(&self->gaps, missing, inner.rows, error));
        farout_numbers_widen(inner.columns[origin.mask].numbers, inner.rows, flags, 1);
        for (size_t row = 0; row < inner.rows; row++)
            missing[row] = flags[row] != 0 || (cells->missing && cells->missing[row]);
        cells->missing = missing;
    }
    *batch = (struct batch){inner.rows, self->cells};
    return FAROUT_OK;
}

static void close_reader(struct reader *reader)
{
    struct masked *self = (struct masked *)reader;
    self->inner->methods->close(self->inner);
    farout_pool_clear(&self->gaps);
    farout_schema_end(&self->schema);
    free(self);
}

static farout_status pair_columns(struct masked *self, farout_error *error)
{
    const struct reader *inner = self->inner;
    FAROUT_TRY(POOL_TAKE(&self->schema.pool, self->origins, inner->column_count, error));
    for (size_t i = 0; i < inner->column_count;) {
        size_t width = mask_width(inner, i);
        if (width && width <= self->schema.count) {
            for (size_t kept = self->schema.count - width; kept < self->schema.count; kept++)
                self->origins[kept].mask = i++;
        } else {
            const struct column *column = &inner->columns[i];
            self->origins[self->schema.count].column = i++;
            FAROUT_TRY(farout_schema_add_copy(&self->schema, column, error));
        }
    }
    self->reader.columns = self->schema.columns;
    self->reader.column_count = self->schema.count;
    FAROUT_TRY(POOL_TAKE(&self->schema.pool, self->inner_wanted, inner->column_count, error));
    return POOL_TAKE(&self->schema.pool, self->cells, self->schema.count, error);
}

farout_status farout_masks_apply(const char *file, struct job *job, struct reader **reader,
                                 farout_error *error)
{
    static const struct reader_methods methods = {
        .start = start, .read = read_batch, .close = close_reader};
    struct reader *inner = *reader;
    bool has_masks = false;
    for (size_t i = 0; i < inner->column_count && !has_masks; i++)
        has_masks = mask_width(inner, i) > 0;
    if (!has_masks)
        return FAROUT_OK;

    struct masked *self = malloc(sizeof *self);
    if (!self)
        return FAROUT_FAIL_MEMORY(error);
    *self = (struct masked){
        .reader = {.methods = &methods, .rows = inner->rows, .groups = inner->groups},
        .inner = inner,
        .schema = farout_schema_start(file, job->budget),
        .gaps = {.budget = job->budget},
    };
    *reader = &self->reader;
    return pair_columns(self, error);
}
