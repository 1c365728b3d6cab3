/* The caller's memory into which rows are read. */
#ifndef FAROUT_SOURCE_TARGET_H
#define FAROUT_SOURCE_TARGET_H

#include "farout.h"

#include <math.h>
#include <stddef.h>

/* Row i starts at values[i * width], and gets the numbers of `columns`, which are loaded ones. */
struct target {
    const size_t *columns;
    size_t column_count;
    void *values;
    farout_type type;
    size_t width;
};

static inline size_t type_size(farout_type type)
{
    return type == FAROUT_FLOAT32 ? sizeof(float) : sizeof(double);
}

/* The same target, `rows` further on. */
static inline struct target target_after(struct target target, size_t rows)
{
    target.values = (char *)target.values + rows * target.width * type_size(target.type);
    return target;
}

static inline void blank_row(struct target row)
{
    for (size_t j = 0; j < row.column_count; j++) {
        if (row.type == FAROUT_FLOAT32)
            ((float *)row.values)[j] = NAN;
        else
            ((double *)row.values)[j] = NAN;
    }
}

#endif
