/* Writes each tile of distances into the matrix; within one table, also its transpose. */
#include "pairwise/distances.h"

#include "metric/euclidean.h"
#include "pairwise/all_pairs.h"
#include "pairwise/packed_matrix.h"

#include <string.h>

enum { STRIPE_ROWS = 16 }; /* matrix rows per task; a column of them fills a cache line */

struct matrix_writer {
    struct workers *workers;
    const struct matrix *matrix;
    matrix_fn *put;
    void *context;
    bool symmetric;
    const struct packed_matrix *packed; /* NULL if neither reader is packed */

    const struct finished_tile *tile;
    bool diagonal;
};

farout_status farout_matrix_plan(const struct pairwise_settings *settings, struct tables tables,
                                 struct matrix *matrix, farout_error *error)
{
    FAROUT_TRY(farout_tables_check(tables, 0, error));
    *matrix = (struct matrix){.height = (size_t)farout_table_input_rows(tables.queries),
                              .width = (size_t)farout_table_input_rows(tables.reference),
                              .condensed = settings->condensed,
                              .type = settings->precision == PRECISION_FLOAT32 ? FAROUT_FLOAT32
                                                                               : FAROUT_FLOAT64};
    size_t count;
    if (__builtin_mul_overflow(matrix->height, matrix->width, &count) ||
        count > INT64_MAX / 2 / sizeof(double))
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "a matrix of %zu by %zu distances is too large for any file",
                           matrix->height, matrix->width);
    count = matrix->condensed ? (count - matrix->height) / 2 : count;
    matrix->bytes = count * type_bytes(matrix->type);
    return FAROUT_OK;
}

/* Writes `count` entries from (i, j) on. */
static farout_status put_entries(const struct matrix_writer *writer, size_t i, size_t j,
                                 const char *values, size_t count, farout_error *error)
{
    const struct matrix *matrix = writer->matrix;
    size_t size = type_bytes(matrix->type);
    if (count == 0)
        return FAROUT_OK;
    if (writer->packed)
        return farout_packed_matrix_put(writer->packed, i, j, values, count, error);
    return writer->put(writer->context, entry_index(matrix, i, j) * size, values, count * size,
                       error);
}

/* Writes the tile's rows [first, end). */
static farout_status put_rows(const struct matrix_writer *writer, size_t first, size_t end,
                              char *scratch, farout_error *error)
{
    const struct finished_tile *tile = writer->tile;
    const char *values = tile->values;
    size_t size = type_bytes(writer->matrix->type), width = tile->width;
    bool contiguous = !writer->diagonal && !writer->packed && width == writer->matrix->width;
    if (contiguous) {
        for (size_t i = first; i < end; i++)
            memcpy(scratch + (i - first) * width * size, values + i * tile->pitch * size,
                   width * size);
        return put_entries(writer, tile->top + first, 0, scratch, (end - first) * width, error);
    }
    for (size_t i = first; i < end; i++) {
        size_t skipped = writer->diagonal ? i + writer->matrix->condensed : 0;
        FAROUT_TRY(put_entries(writer, tile->top + i, tile->first + skipped,
                               values + (i * tile->pitch + skipped) * size, width - skipped,
                               error));
    }
    return FAROUT_OK;
}

/* With a constant `size`, each copy is one instruction. */
static inline void transpose(char *to, size_t to_pitch, const char *from, size_t from_pitch,
                             size_t height, size_t width, size_t size)
{
    enum { BLOCK = 16 };
    for (size_t top = 0; top < height; top += BLOCK) {
        size_t bottom = min_size(top + BLOCK, height);
        for (size_t j = 0; j < width; j++) {
            for (size_t i = top; i < bottom; i++)
                memcpy(to + (j * to_pitch + i) * size, from + (i * from_pitch + j) * size, size);
        }
    }
}

/* Writes the tile's columns [first, end) as rows below the diagonal. */
static farout_status put_columns(const struct matrix_writer *writer, size_t first, size_t end,
                                 char *scratch, farout_error *error)
{
    const struct finished_tile *tile = writer->tile;
    size_t size = type_bytes(writer->matrix->type);
    size_t height = writer->diagonal ? end : tile->height;
    const char *values = (const char *)tile->values + first * size;
    if (size == sizeof(float))
        transpose(scratch, height, values, tile->pitch, height, end - first, sizeof(float));
    else
        transpose(scratch, height, values, tile->pitch, height, end - first, sizeof(double));
    for (size_t j = first; j < end; j++)
        FAROUT_TRY(put_entries(writer, tile->first + j, tile->top,
                               scratch + (j - first) * height * size, writer->diagonal ? j : height,
                               error));
    return FAROUT_OK;
}

static size_t stripe_bytes(const struct matrix *matrix)
{
    return STRIPE_ROWS * type_bytes(matrix->type);
}

/* Writes one stripe. The items are the tile's stripes of rows, and then its stripes of columns. */
static farout_status put_stripe(void *context, size_t item, size_t worker, farout_error *error)
{
    const struct matrix_writer *writer = context;
    const struct finished_tile *tile = writer->tile;
    char *scratch = tile->tile_scratch + worker * tile->side * stripe_bytes(writer->matrix);
    size_t first = item * STRIPE_ROWS, rows = round_up(tile->height, STRIPE_ROWS);
    if (first < rows)
        return put_rows(writer, first, min_size(first + STRIPE_ROWS, tile->height), scratch, error);
    first -= rows;
    return put_columns(writer, first, min_size(first + STRIPE_ROWS, tile->width), scratch, error);
}

static farout_status on_tile(void *context, const struct finished_tile *tile, farout_error *error)
{
    struct matrix_writer *writer = context;
    writer->tile = tile;
    writer->diagonal = writer->symmetric && tile->top == tile->first;
    bool mirrored = writer->symmetric && !writer->matrix->condensed;
    size_t stripes =
        divide_up(tile->height, STRIPE_ROWS) + (mirrored ? divide_up(tile->width, STRIPE_ROWS) : 0);
    return farout_workers_run(writer->workers, stripes, put_stripe, writer, error);
}

/* `right` is zeroed if there is one table. */
static farout_status pack_readers(struct all_pairs *request, struct row_reader *left,
                                  struct row_reader *right, farout_error *error)
{
    if (!drops_most_rows(request->left) && !drops_most_rows(request->right))
        return FAROUT_OK;
    struct all_pairs_plan plan;
    FAROUT_TRY(farout_all_pairs_plan(request, &plan, error));
    request->on_cpu = plan.can_pack;
    if (!plan.can_pack)
        return FAROUT_OK;
    FAROUT_TRY(farout_row_reader_pack(left, request->job, error));
    return right->table ? farout_row_reader_pack(right, request->job, error) : FAROUT_OK;
}

farout_status farout_matrix_fill(struct job *job, struct tables tables, const struct matrix *matrix,
                                 matrix_fn *put, void *context, struct search_stats *stats,
                                 farout_error *error)
{
    bool two_tables = tables_differ(tables);
    struct matrix_writer writer = {.workers = job->workers,
                                   .matrix = matrix,
                                   .put = put,
                                   .context = context,
                                   .symmetric = !two_tables};
    struct row_reader left, right = {0};
    struct all_pairs request = {.job = job,
                                .left = &left,
                                .right = two_tables ? &right : &left,
                                .precision = matrix->type,
                                .on_tile = on_tile,
                                .context = &writer,
                                .tile_scratch = job->threads * stripe_bytes(matrix),
                                .stats = stats};
    farout_status status = farout_row_reader_open(&left, job, tables.queries, error);
    if (status == FAROUT_OK && two_tables)
        status = farout_row_reader_open(&right, job, tables.reference, error);
    if (status == FAROUT_OK)
        status = pack_readers(&request, &left, &right, error);
    struct packed_matrix packed = {matrix, request.left, request.right, put, context};
    writer.packed = left.packed || right.packed ? &packed : NULL;
    if (status == FAROUT_OK)
        status = farout_all_pairs_run(&request, error);
    if (status == FAROUT_OK && writer.packed)
        status = farout_packed_matrix_put_rest(&packed, job, error);
    stats->spilled_bytes += left.copy.size + right.copy.size;
    farout_row_reader_close(&left);
    farout_row_reader_close(&right);
    return status;
}
