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

/* Writes `run` columns of `count` rows to the target's columns from `start` on. `rows` has the
 * first number of each row, which the others follow. */
static inline void put_columns(struct numbers rows, size_t count, size_t run, struct target target,
                               size_t start)
{
    enum { LONG_RUN = 8 };
    struct numbers row = {rows.first, farout_value_size(rows.type), rows.type, rows.swapped};
    if (run * row.stride == rows.stride && run == target.width) {
        put_numbers(row, count * run, target, 0, 1);
    } else if (run >= LONG_RUN) {
        for (size_t i = 0; i < count; i++) {
            row.first = numbers_from(rows, i).first;
            put_numbers(row, run, target, i * target.width + start, 1);
        }
    } else {
        for (size_t j = 0; j < run; j++) {
            rows.first = numbers_from(row, j).first;
            put_numbers(rows, count, target, start + j, target.width);
        }
    }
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
