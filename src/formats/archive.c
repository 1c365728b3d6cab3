/* Opens the chosen datasets of a file and joins their columns into one table. */
#include "formats/archive.h"

#include "base/numbers.h"
#include "formats/masks.h"
#include "formats/schema.h"
#include "job/settings/format.h"

#include <inttypes.h>
#include <stdlib.h>

struct part {
    struct reader *reader;
    size_t first_column;
    struct batch batch; /* of which `taken` rows have been given */
    size_t taken;

    /* To make batches of a matrix */
    char *values;
    struct cells *cells;
    size_t capacity;
    int64_t rows_left;
};

struct archive_reader {
    struct reader reader;
    struct archive *archive;
    struct datasets datasets;
    struct schema schema;
    struct part *parts;
    size_t part_count;
    const uint8_t *wanted;
    struct cells *cells;
};

static farout_status start_matrix(struct archive_reader *self, struct part *part,
                                  farout_error *error)
{
    const struct matrix_layout *matrix = part->reader->matrix;
    size_t columns = part->reader->column_count;
    size_t size = farout_value_size(matrix->type);
    part->rows_left = part->reader->rows;
    part->capacity = farout_batch_rows(self->archive->job, columns * size * self->part_count);
    FAROUT_TRY(POOL_TAKE(&self->schema.pool, part->values, part->capacity * columns * size, error));
    FAROUT_TRY(POOL_TAKE(&self->schema.pool, part->cells, columns, error));
    for (size_t i = 0; i < columns; i++)
        part->cells[i].numbers = (struct numbers){part->values + i * size, columns * size,
                                                  matrix->type, matrix->swapped};
    return FAROUT_OK;
}

static farout_status read_matrix(struct part *part, farout_error *error)
{
    struct stream *stream = part->reader->matrix->stream;
    size_t rows = min_size(part->capacity, (size_t)part->rows_left);
    size_t bytes = rows * part->cells->numbers.stride;
    size_t got;
    FAROUT_TRY(farout_stream_read(stream, part->values, bytes, &got, error));
    if (got < bytes)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s ends before its last row",
                           farout_stream_name(stream));
    part->rows_left -= (int64_t)rows;
    part->batch = (struct batch){rows, part->cells};
    return FAROUT_OK;
}

static farout_status start(struct reader *reader, const uint8_t *wanted, size_t *lanes,
                           farout_error *error)
{
    struct archive_reader *self = (struct archive_reader *)reader;
    *lanes = 1;
    self->wanted = wanted;
    FAROUT_TRY(POOL_TAKE(&self->schema.pool, self->cells, reader->column_count, error));
    for (struct part *part = self->parts; part < self->parts + self->part_count; part++) {
        if (part->reader->matrix)
            FAROUT_TRY(start_matrix(self, part, error));
        else
            FAROUT_TRY(part->reader->methods->start(part->reader, wanted + part->first_column,
                                                    &(size_t){1}, error));
    }
    return FAROUT_OK;
}

static struct cells cells_from(struct cells cells, size_t row)
{
    if (cells.numbers.first)
        cells.numbers = numbers_from(cells.numbers, row);
    if (cells.texts)
        cells.texts += row;
    if (cells.missing)
        cells.missing += row;
    return cells;
}

/* The parts have batches of different sizes, so this gives the rows that all of them hold. */
static farout_status read_batch(struct reader *reader, size_t lane, struct batch *batch,
                                farout_error *error)
{
    (void)lane;
    struct archive_reader *self = (struct archive_reader *)reader;
    struct part *end = self->parts + self->part_count;
    size_t rows = SIZE_MAX;
    for (struct part *part = self->parts; part < end; part++) {
        if (part->taken == part->batch.rows) {
            FAROUT_TRY(part->reader->matrix ? read_matrix(part, error)
                                            : farout_next_batch(part->reader, &part->batch, error));
            part->taken = 0;
        }
        rows = min_size(rows, part->batch.rows - part->taken);
    }
    for (struct part *part = self->parts; rows && part < end; part++) {
        for (size_t i = 0; i < part->reader->column_count; i++)
            if (self->wanted[part->first_column + i])
                self->cells[part->first_column + i] =
                    cells_from(part->batch.columns[i], part->taken);
        part->taken += rows;
    }
    *batch = (struct batch){rows, self->cells};
    return FAROUT_OK;
}

static void close_reader(struct reader *reader)
{
    struct archive_reader *self = (struct archive_reader *)reader;
    for (size_t i = 0; i < self->part_count; i++)
        if (self->parts[i].reader)
            self->parts[i].reader->methods->close(self->parts[i].reader);
    self->archive->methods->close(self->archive);
    farout_datasets_end(&self->datasets);
    farout_schema_end(&self->schema);
    free(self);
}

/* Columns without names take the dataset's, except those of an array that stands alone. */
static farout_status add_columns(struct archive_reader *self, const struct dataset *dataset,
                                 const struct reader *part, farout_error *error)
{
    const char *slash = strrchr(dataset->name, '/');
    const char *name = slash ? slash + 1 : dataset->name;
    const struct column *columns = part->columns;
    if (self->part_count > 1 && part->column_count == 1 && !columns->name) {
        struct column named = *columns;
        named.name = name;
        return farout_schema_add_copy(&self->schema, &named, error);
    }
    if (self->part_count > 1 && part->column_count && !columns->name)
        return farout_schema_add_vector(&self->schema, name, part->column_count, columns->type,
                                        error);
    for (size_t i = 0; i < part->column_count; i++)
        FAROUT_TRY(farout_schema_add_copy(&self->schema, &columns[i], error));
    return FAROUT_OK;
}

/* Says what was chosen without --dataset, if anything else might have been. */
static void notice_choice(const struct archive_reader *self, const struct dataset *first,
                          size_t chosen)
{
    const struct archive *archive = self->archive;
    size_t all = self->datasets.count, candidates = 0;
    for (size_t i = 0; i < all; i++)
        candidates += !self->datasets.items[i].is_auxiliary;
    if (chosen == 1 && all > 1)
        farout_monitor_notice(archive->job->monitor,
                              "%s holds %zu datasets; reading %s (see --dataset)", archive->name,
                              all, *first->name ? first->name : "the one that has rows");
    else if (chosen < candidates)
        farout_monitor_notice(archive->job->monitor,
                              "%s holds %zu datasets; reading the %zu that have %" PRId64
                              " rows (see --dataset)",
                              archive->name, all, chosen, first->rows);
}

static farout_status open_parts(struct archive_reader *self, farout_error *error)
{
    struct archive *archive = self->archive;
    const char *option = archive->job->format->dataset;
    const struct dataset **chosen;
    size_t count;
    FAROUT_TRY(archive->methods->list(archive, &self->datasets, error));
    FAROUT_TRY(POOL_TAKE(&self->schema.pool, chosen, self->datasets.count, error));
    FAROUT_TRY(
        farout_datasets_choose(&self->datasets, archive->name, option, chosen, &count, error));
    if (!option)
        notice_choice(self, chosen[0], count);

    FAROUT_TRY(POOL_TAKE(&self->schema.pool, self->parts, count, error));
    self->part_count = count;
    for (size_t i = 0; i < count; i++) {
        struct part *part = &self->parts[i];
        part->first_column = self->schema.count;
        FAROUT_TRY(archive->methods->open(archive, chosen[i], count, &part->reader, error));
        FAROUT_TRY(add_columns(self, chosen[i], part->reader, error));
    }
    self->reader.columns = self->schema.columns;
    self->reader.column_count = self->schema.count;
    self->reader.rows = self->parts->reader->rows;
    self->reader.matrix = count == 1 ? self->parts->reader->matrix : NULL;
    return FAROUT_OK;
}

farout_status farout_archive_open(struct archive *archive, struct reader **reader,
                                  farout_error *error)
{
    static const struct reader_methods methods = {
        .start = start, .read = read_batch, .close = close_reader};
    struct job *job = archive->job;
    struct archive_reader *self = malloc(sizeof *self);
    if (!self) {
        archive->methods->close(archive);
        return FAROUT_FAIL_MEMORY(error);
    }
    *self = (struct archive_reader){
        .reader = {.methods = &methods},
        .archive = archive,
        .datasets = {.names = {.budget = job->budget}},
        .schema = farout_schema_start(archive->name, job->budget),
    };
    *reader = &self->reader;
    FAROUT_TRY(open_parts(self, error));
    return farout_masks_apply(archive->name, job, reader, error);
}
