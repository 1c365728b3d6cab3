/* Row numbers, and ranges of positions in a table. */
#ifndef FAROUT_BASE_ROWS_H
#define FAROUT_BASE_ROWS_H

#include <stdint.h>

/* Stands in place of a row number at a position whose row was dropped. Its values are 0. */
#define NO_ROW ((int64_t)-1)

/* Positions from `first` to before `end`. */
struct range {
    int64_t first, end;
};

/* Those of the positions that are in `range` too. */
static inline struct range overlap(struct range range, int64_t first, int64_t count)
{
    int64_t start = first > range.first ? first : range.first;
    int64_t end = first + count < range.end ? first + count : range.end;
    return (struct range){start, end > start ? end : start};
}

static inline int64_t range_length(struct range range)
{
    return range.end - range.first;
}

#endif
