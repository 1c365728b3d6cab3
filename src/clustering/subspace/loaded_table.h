/* A whole table in memory. Its kept rows are indexed from 0, in the order of their row numbers. */
#ifndef FAROUT_CLUSTERING_SUBSPACE_LOADED_TABLE_H
#define FAROUT_CLUSTERING_SUBSPACE_LOADED_TABLE_H

#include "metric/euclidean.h"
#include "table/table.h"

struct loaded_table {
    size_t rows, columns;
    farout_type type;
    char *values;        /* row-major, by position in the table */
    uint32_t *positions; /* of each row */
    int64_t *numbers;    /* of each row, in the input */
};

/* Free `data` whether or not this succeeds. */
farout_status farout_loaded_table_read(struct loaded_table *data, struct job *job,
                                       struct table *table, farout_error *error);
void farout_loaded_table_free(struct loaded_table *data);

static inline double loaded_value(const struct loaded_table *data, size_t row, size_t column)
{
    return value_at(data->values, data->type, data->positions[row] * data->columns + column);
}

#endif
