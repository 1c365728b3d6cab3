/* Spreads distances over the matrix through a buffer of NaNs. */
#include "pairwise/packed_matrix.h"

#include "metric/euclidean.h"

#include <string.h>

#define MOST_NAN_BYTES MIB

enum { BUFFER_ENTRIES = 4096, LISTED_ROWS = 512 };

static void fill_with_nan(void *entries, farout_type type, size_t count)
{
    if (type == FAROUT_FLOAT32) {
        for (size_t i = 0; i < count; i++)
            ((float *)entries)[i] = NAN;
    } else {
        for (size_t i = 0; i < count; i++)
            ((double *)entries)[i] = NAN;
    }
}

static farout_status find_number(const struct row_reader *reader, size_t index, size_t *number,
                                 farout_error *error)
{
    int64_t found;
    FAROUT_TRY(farout_row_reader_numbers(reader, index, 1, &found, error));
    *number = (size_t)found;
    return FAROUT_OK;
}

/* ---- Distances ---- */

/* Entries of the matrix from index `first` on, of which `count` are ready to be written. */
struct entry_buffer {
    size_t first, count;
    union {
        float narrow[BUFFER_ENTRIES];
        double wide[BUFFER_ENTRIES];
    } entries;
};

static farout_status flush(const struct packed_matrix *packed, struct entry_buffer *buffer,
                           farout_error *error)
{
    size_t size = type_bytes(packed->matrix->type), first = buffer->first, count = buffer->count;
    buffer->first += count;
    buffer->count = 0;
    return packed->put(packed->context, first * size, &buffer->entries, count * size, error);
}

/* Adds NaNs up to entry `index`, and then that entry. */
static farout_status add_entry(const struct packed_matrix *packed, struct entry_buffer *buffer,
                               size_t index, const char *value, farout_error *error)
{
    farout_type type = packed->matrix->type;
    size_t size = type_bytes(type);
    char *entries = (char *)&buffer->entries;
    for (;;) {
        size_t end = min_size(index + 1 - buffer->first, BUFFER_ENTRIES);
        fill_with_nan(entries + buffer->count * size, type, end - buffer->count);
        buffer->count = end;
        if (index < buffer->first + end)
            break;
        FAROUT_TRY(flush(packed, buffer, error));
    }
    memcpy(entries + (index - buffer->first) * size, value, size);
    return FAROUT_OK;
}

farout_status farout_packed_matrix_put(const struct packed_matrix *packed, size_t i, size_t j,
                                       const char *values, size_t count, farout_error *error)
{
    const struct matrix *matrix = packed->matrix;
    size_t row, previous = 0, size = type_bytes(matrix->type);
    FAROUT_TRY(find_number(packed->left, i, &row, error));
    if (j > 0)
        FAROUT_TRY(find_number(packed->right, j - 1, &previous, error));
    struct entry_buffer buffer;
    buffer.first = entry_index(matrix, row, j > 0 ? previous + 1 : 0);
    buffer.count = 0;
    for (size_t done = 0; done < count; done += LISTED_ROWS) {
        int64_t columns[LISTED_ROWS];
        size_t listed = min_size(count - done, LISTED_ROWS);
        FAROUT_TRY(farout_row_reader_numbers(packed->right, j + done, listed, columns, error));
        for (size_t k = 0; k < listed; k++)
            FAROUT_TRY(add_entry(packed, &buffer, entry_index(matrix, row, (size_t)columns[k]),
                                 values + (done + k) * size, error));
    }
    return flush(packed, &buffer, error);
}

/* ---- The rest ---- */

struct rest {
    const struct packed_matrix *packed;
    struct monitor *monitor;
    size_t last_column; /* the number of the last right row */
    char *nans;
    size_t nan_bytes;
};

/* Writes what lies between the distances of left index `i` and those of the index before it. The
 * last item is past the last index, and ends the matrix. */
static farout_status put_between(void *context, size_t i, size_t worker, farout_error *error)
{
    (void)worker;
    const struct rest *rest = context;
    const struct packed_matrix *packed = rest->packed;
    const struct matrix *matrix = packed->matrix;
    size_t size = type_bytes(matrix->type), offset = 0, end = matrix->bytes, row;
    if (i > 0) {
        FAROUT_TRY(find_number(packed->left, i - 1, &row, error));
        offset = entry_index(matrix, row, rest->last_column + 1) * size;
    }
    if (i < packed->left->count) {
        FAROUT_TRY(find_number(packed->left, i, &row, error));
        end = entry_index(matrix, row, matrix->condensed ? row + 1 : 0) * size;
    }
    for (; offset < end; offset += rest->nan_bytes) {
        FAROUT_TRY(farout_monitor_check(rest->monitor, error));
        FAROUT_TRY(packed->put(packed->context, offset, rest->nans,
                               min_size(end - offset, rest->nan_bytes), error));
    }
    farout_monitor_advance(rest->monitor, 1);
    return FAROUT_OK;
}

farout_status farout_packed_matrix_put_rest(const struct packed_matrix *packed, struct job *job,
                                            farout_error *error)
{
    farout_type type = packed->matrix->type;
    size_t bytes = min_size(farout_budget_available(job->budget) / 2, MOST_NAN_BYTES);
    size_t count = max_size(bytes / type_bytes(type), 1), items = packed->left->count + 1;
    struct rest rest = {packed, job->monitor, .nan_bytes = count * type_bytes(type)};
    FAROUT_TRY(find_number(packed->right, packed->right->count - 1, &rest.last_column, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, rest.nans, rest.nan_bytes, error));
    fill_with_nan(rest.nans, type, count);
    farout_monitor_phase(job->monitor, "writing the dropped rows", "rows", (int64_t)items);
    farout_status status = farout_workers_run(job->workers, items, put_between, &rest, error);
    farout_release(rest.nans);
    return status;
}
