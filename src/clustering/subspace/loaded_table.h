/* A whole table in memory. Its rows are counted from 0 in the order of their numbers. */
#ifndef FAROUT_CLUSTERING_SUBSPACE_LOADED_TABLE_H
#define FAROUT_CLUSTERING_SUBSPACE_LOADED_TABLE_H

#include "metric/euclidean.h"
#include "table/table.h"

struct grid {
    size_t rows, columns;
    farout_type type;
    char *values;        /* row-major, by position in the table */
    uint32_t *positions; /* of each row */
    int64_t *numbers;    /* of each row, in the input */
};

/* Free the grid whether or not this succeeds. */
farout_status farout_grid_load(struct grid *grid, struct job *job, struct table *table,
                               farout_error *error);
void farout_grid_free(struct grid *grid);

static inline double grid_value(const struct grid *grid, size_t row, size_t column)
{
    return value_at(grid->values, grid->type, grid->positions[row] * grid->columns + column);
}

#endif
