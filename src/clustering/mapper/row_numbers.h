/* Converts between the input's row numbers and a row reader's indexes, by which Mapper works. */
#ifndef FAROUT_CLUSTERING_MAPPER_ROW_NUMBERS_H
#define FAROUT_CLUSTERING_MAPPER_ROW_NUMBERS_H

#include <stddef.h>
#include <stdint.h>

struct row_numbers {
    int64_t *by_index; /* ascending; NULL if each row's index is its number */
    size_t count;
};

static inline int64_t number_of_row(struct row_numbers numbers, size_t index)
{
    return numbers.by_index ? numbers.by_index[index] : (int64_t)index;
}

/* The row must be one that was kept. */
static inline size_t index_of_row(struct row_numbers numbers, int64_t number)
{
    if (!numbers.by_index)
        return (size_t)number;
    size_t index = 0;
    for (size_t span = numbers.count; span > 1; span -= span / 2)
        index += numbers.by_index[index + span / 2] <= number ? span / 2 : 0;
    return index;
}

#endif
