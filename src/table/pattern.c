/* Follows a column's values in the order of their rows. */
#include "table/pattern.h"

#include <math.h>

static bool is_empty(const struct pattern *pattern)
{
    return pattern->low.count == 0;
}

static bool is_whole(double value)
{
    return fabs(value) >= 0x1p52 || value == (double)(int64_t)value;
}

static void add_least(struct least *least, double value, int64_t count)
{
    if (value < least->value)
        *least = (struct least){value, least->value, count};
    else if (value == least->value)
        least->count += count;
    else if (value < least->next)
        least->next = value;
}

static void merge_least(struct least *least, const struct least *other)
{
    add_least(least, other->value, other->count);
    add_least(least, other->next, 0);
}

static void add_step(struct pattern *pattern, double step)
{
    pattern->uneven |= !(step > 0) || (pattern->step > 0 && step != pattern->step);
    pattern->step = step;
}

static void extend(struct pattern *pattern, struct row_sample next)
{
    pattern->falls |= next.value < pattern->last.value;
    if (!pattern->uneven)
        add_step(pattern,
                 (next.value - pattern->last.value) / (double)(next.row - pattern->last.row));
    pattern->last = next;
}

void farout_pattern_add(struct pattern *pattern, const double *values, size_t stride,
                        const int64_t *rows, size_t count)
{
    struct pattern own = *pattern; /* which the compiler can keep in registers */
    for (size_t i = 0; i < count; i++) {
        double value = values[i * stride];
        if (!isfinite(value))
            continue;
        if (is_empty(&own)) {
            own.first = own.last = (struct row_sample){rows[i], value};
            own.low = own.high = (struct least){INFINITY, INFINITY, 0};
        } else if (!own.falls) {
            extend(&own, (struct row_sample){rows[i], value});
        }
        own.fractional = own.fractional || !is_whole(value);
        if (value < own.low.next)
            add_least(&own.low, value, 1);
        if (-value < own.high.next)
            add_least(&own.high, -value, 1);
    }
    *pattern = own;
}

void farout_pattern_merge(struct pattern *pattern, const struct pattern *later)
{
    if (is_empty(later))
        return;
    if (is_empty(pattern)) {
        *pattern = *later;
        return;
    }
    merge_least(&pattern->low, &later->low);
    merge_least(&pattern->high, &later->high);
    extend(pattern, later->first);
    if (later->last.row > later->first.row)
        add_step(pattern, later->step);
    pattern->last = later->last;
    pattern->fractional |= later->fractional;
    pattern->falls |= later->falls;
    pattern->uneven |= later->uneven;
}
