/* The layout of a matrix of distances, which has a row and a column for each row number. */
#ifndef FAROUT_PAIRWISE_MATRIX_H
#define FAROUT_PAIRWISE_MATRIX_H

#include "base/error.h"

#include <stdbool.h>

/* Receives `count` bytes of the matrix from byte `offset` on. Several threads call it at once. */
typedef farout_status matrix_fn(void *context, size_t offset, const void *bytes, size_t count,
                                farout_error *error);

struct matrix {
    size_t height, width;
    bool condensed; /* only what lies above the diagonal, row after row */
    farout_type type;
    size_t bytes;
};

/* How many entries come before the one in row `i` and column `j`. */
static inline size_t entry_index(const struct matrix *matrix, size_t i, size_t j)
{
    return i * matrix->width + j - (matrix->condensed ? (i + 1) * (i + 2) / 2 : 0);
}

#endif
