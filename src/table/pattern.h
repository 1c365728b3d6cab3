/* What a column's values show besides their moments: whether they are whole, in order or evenly
 * spaced, and how the extremes stand apart. It is exact, so it does not depend on how the rows are
 * divided, as long as the pieces are merged in order. Gaps are ignored. */
#ifndef FAROUT_TABLE_PATTERN_H
#define FAROUT_TABLE_PATTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The least value, how often it occurs, and the least of the others, which may be infinite. */
struct least {
    double value, next;
    int64_t count;
};

/* Starts zeroed. */
struct pattern {
    struct least low, high; /* `high` is that of the negated values */
    bool fractional, falls;

    /* The rest is kept only until the values fall. */
    bool uneven;
    double step; /* the rise per row; 0 before the second value */
    struct row_sample {
        int64_t row;
        double value;
    } first, last;
};

/* Whether later values within these bounds can change nothing. */
static inline bool pattern_covers(const struct pattern *pattern, double min, double max)
{
    return pattern->falls && pattern->fractional && min >= pattern->low.next &&
           -max >= pattern->high.next;
}

/* Adds `count` later rows, whose values lie `stride` apart. */
void farout_pattern_add(struct pattern *pattern, const double *values, size_t stride,
                        const int64_t *rows, size_t count);
void farout_pattern_merge(struct pattern *pattern, const struct pattern *later);

#endif
