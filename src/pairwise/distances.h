/* The matrix of distances, with a row and a column for each row number. */
#ifndef FAROUT_PAIRWISE_DISTANCES_H
#define FAROUT_PAIRWISE_DISTANCES_H

#include "job/settings/pairwise.h"
#include "search/tables.h"

/* Receives `count` bytes of the matrix from byte `offset` on. Several threads call it at once. */
typedef farout_status matrix_fn(void *context, size_t offset, const void *bytes, size_t count,
                                farout_error *error);

struct matrix {
    size_t height, width;
    bool condensed; /* only what lies above the diagonal, row after row */
    farout_type type;
    size_t bytes;
};

/* Describes the matrix that the options ask for. Revising the tables does not change it. */
farout_status farout_matrix_plan(const struct pairwise_settings *settings, struct tables tables,
                                 struct matrix *matrix, farout_error *error);

/* Passes every byte of the matrix to `put`, in any order. */
farout_status farout_matrix_fill(struct job *job, struct tables tables, const struct matrix *matrix,
                                 matrix_fn *put, void *context, struct search_stats *stats,
                                 farout_error *error);

#endif
