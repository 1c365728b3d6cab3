/* Files each tile of a sweep in its place in the matrix, and in its mirror image. */
#include "pairwise/distances.h"

#include "job/settings/pairwise.h"
#include "metric/euclidean.h"
#include "pairwise/all_pairs.h"

#include <string.h>

enum { STRIPE_ROWS = 16 }; /* the rows of the matrix in one task; they fill a line of cache */

struct filling {
    struct workers *workers;
    const struct matrix *matrix;
    matrix_fn *put;
    void *context;
    bool symmetric;

    const struct swept *tile;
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
static farout_status put_entries(const struct filling *filling, size_t i, size_t j,
                                 const char *values, size_t count, farout_error *error)
{
    const struct matrix *matrix = filling->matrix;
    size_t size = type_bytes(matrix->type);
    size_t index = i * matrix->width + j - (matrix->condensed ? (i + 1) * (i + 2) / 2 : 0);
    return count ? filling->put(filling->context, index * size, values, count * size, error)
                 : FAROUT_OK;
}

/* Writes the tile's rows [first, end). */
static farout_status put_rows(const struct filling *filling, size_t first, size_t end, char *room,
                              farout_error *error)
{
    const struct swept *tile = filling->tile;
    const char *values = tile->values;
    size_t size = type_bytes(filling->matrix->type), width = tile->width;
    if (!filling->diagonal && width == filling->matrix->width) { /* they lie end to end */
        for (size_t i = first; i < end; i++)
            memcpy(room + (i - first) * width * size, values + i * tile->pitch * size,
                   width * size);
        return put_entries(filling, tile->top + first, 0, room, (end - first) * width, error);
    }
    for (size_t i = first; i < end; i++) {
        size_t skipped = filling->diagonal ? i + filling->matrix->condensed : 0;
        FAROUT_TRY(put_entries(filling, tile->top + i, tile->first + skipped,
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
static farout_status put_columns(const struct filling *filling, size_t first, size_t end,
                                 char *room, farout_error *error)
{
    const struct swept *tile = filling->tile;
    size_t size = type_bytes(filling->matrix->type);
    size_t height = filling->diagonal ? end : tile->height;
    const char *values = (const char *)tile->values + first * size;
    if (size == sizeof(float))
        transpose(room, height, values, tile->pitch, height, end - first, sizeof(float));
    else
        transpose(room, height, values, tile->pitch, height, end - first, sizeof(double));
    for (size_t j = first; j < end; j++)
        FAROUT_TRY(put_entries(filling, tile->first + j, tile->top,
                               room + (j - first) * height * size, filling->diagonal ? j : height,
                               error));
    return FAROUT_OK;
}

static size_t stripe_room(const struct matrix *matrix)
{
    return STRIPE_ROWS * type_bytes(matrix->type);
}

/* The stripes of rows come first, and then those of columns. */
static farout_status put_stripe(void *context, size_t item, size_t worker, farout_error *error)
{
    const struct filling *filling = context;
    const struct swept *tile = filling->tile;
    char *room = tile->tile_room + worker * tile->side * stripe_room(filling->matrix);
    size_t first = item * STRIPE_ROWS, rows = round_up(tile->height, STRIPE_ROWS);
    if (first < rows)
        return put_rows(filling, first, min_size(first + STRIPE_ROWS, tile->height), room, error);
    first -= rows;
    return put_columns(filling, first, min_size(first + STRIPE_ROWS, tile->width), room, error);
}

static farout_status take_tile(void *context, const struct swept *tile, farout_error *error)
{
    struct filling *filling = context;
    filling->tile = tile;
    filling->diagonal = filling->symmetric && tile->top == tile->first;
    bool mirrored = filling->symmetric && !filling->matrix->condensed;
    size_t stripes =
        divide_up(tile->height, STRIPE_ROWS) + (mirrored ? divide_up(tile->width, STRIPE_ROWS) : 0);
    return farout_workers_run(filling->workers, stripes, put_stripe, filling, error);
}

farout_status farout_matrix_fill(struct job *job, struct tables tables, const struct matrix *matrix,
                                 matrix_fn *put, void *context, struct search_stats *stats,
                                 farout_error *error)
{
    bool foreign = tables_differ(tables);
    struct filling filling = {.workers = job->workers,
                              .matrix = matrix,
                              .put = put,
                              .context = context,
                              .symmetric = !foreign};
    struct ordered left, right = {0};
    struct sweep sweep = {.job = job,
                          .left = &left,
                          .right = foreign ? &right : &left,
                          .precision = matrix->type,
                          .take = take_tile,
                          .context = &filling,
                          .tile_room = job->threads * stripe_room(matrix),
                          .stats = stats};
    farout_status status = farout_ordered_open(&left, job, tables.queries, error);
    if (status == FAROUT_OK && foreign)
        status = farout_ordered_open(&right, job, tables.reference, error);
    if (status == FAROUT_OK)
        status = farout_sweep(&sweep, error);
    stats->spilled_bytes += left.copy.size + right.copy.size;
    farout_ordered_close(&left);
    farout_ordered_close(&right);
    return status;
}
