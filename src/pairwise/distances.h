/* The matrix of distances, with a row and a column for each row number. */
#ifndef FAROUT_PAIRWISE_DISTANCES_H
#define FAROUT_PAIRWISE_DISTANCES_H

#include "job/settings/pairwise.h"
#include "pairwise/matrix.h"
#include "search/tables.h"

/* Describes the matrix that the options ask for. Revising the tables does not change it. */
farout_status farout_matrix_plan(const struct pairwise_settings *settings, struct tables tables,
                                 struct matrix *matrix, farout_error *error);

/* Passes every byte of the matrix to `put`, in any order. */
farout_status farout_matrix_fill(struct job *job, struct tables tables, const struct matrix *matrix,
                                 matrix_fn *put, void *context, struct search_stats *stats,
                                 farout_error *error);

#endif
