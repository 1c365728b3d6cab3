/* The caller's memory into which rows are read. */
#ifndef FAROUT_SOURCE_TARGET_H
#define FAROUT_SOURCE_TARGET_H

#include "formats/values.h"
#include "metric/euclidean.h"

/* Row i starts at values[i * width], and gets the numbers of `columns`, which are loaded ones. */
struct target {
    const size_t *columns;
    size_t column_count;
    void *values;
    farout_type type;
    size_t width;
};

/* The same target, `rows` further on. */
static inline struct target target_after(struct target target, size_t rows)
{
    target.values = (char *)target.values + rows * target.width * type_bytes(target.type);
    return target;
}

/* Writes `count` numbers to the target, at `index` and then every `step` values. */
static inline void put_numbers(struct numbers numbers, size_t count, struct target target,
                               size_t index, size_t step)
{
    if (target.type == FAROUT_FLOAT32)
        farout_numbers_narrow(numbers, count, (float *)target.values + index, step);
    else
        farout_numbers_widen(numbers, count, (double *)target.values + index, step);
}

static inline void blank_value(struct target target, size_t index)
{
    if (target.type == FAROUT_FLOAT32)
        ((float *)target.values)[index] = NAN;
    else
        ((double *)target.values)[index] = NAN;
}

static inline void blank_row(struct target row)
{
    for (size_t j = 0; j < row.column_count; j++)
        blank_value(row, j);
}

#endif
