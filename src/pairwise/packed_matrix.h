/* Writes the distances between packed readers' rows in their places in the matrix, and NaN in the
 * places of the dropped rows. Between them, the two functions write each byte once. */
#ifndef FAROUT_PAIRWISE_PACKED_MATRIX_H
#define FAROUT_PAIRWISE_PACKED_MATRIX_H

#include "pairwise/matrix.h"
#include "pairwise/row_reader.h"

struct packed_matrix {
    const struct matrix *matrix;
    const struct row_reader *left, *right; /* one of them need not be packed */
    matrix_fn *put;
    void *context;
};

/* Writes the distances of left index `i` from `count` right indexes from `j` on, each with the NaNs
 * before it in its row. Several threads may call it at once. */
farout_status farout_packed_matrix_put(const struct packed_matrix *packed, size_t i, size_t j,
                                       const char *values, size_t count, farout_error *error);

/* Writes the dropped rows, and the NaNs that follow each other row's last distance. */
farout_status farout_packed_matrix_put_rest(const struct packed_matrix *packed, struct job *job,
                                            farout_error *error);

#endif
