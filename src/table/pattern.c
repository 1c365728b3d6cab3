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

static void add_value(struct pattern *pattern, struct row_sample sample)
{
    if (!isfinite(sample.value))
        return;
    if (is_empty(pattern)) {
        pattern->first = pattern->last = sample;
        pattern->low = pattern->high = (struct least){INFINITY, INFINITY, 0};
    } else if (!pattern->falls) {
        extend(pattern, sample);
    }
    pattern->fractional |= !is_whole(sample.value);
    add_least(&pattern->low, sample.value, 1);
    add_least(&pattern->high, -sample.value, 1);
}

/* Counts the repeats of the extremes, without a branch that depends on them, up to the first value
 * that may tell something new. Returns its index, or `end`. Only for a pattern that has fallen. */
static size_t pass_over_known(struct pattern *pattern, const double *values, size_t stride,
                              size_t i, size_t end)
{
    double min = pattern->low.value, max = -pattern->high.value;
    double from = pattern->low.next, to = -pattern->high.next;
    bool fractional = pattern->fractional;
    int64_t lows = 0, highs = 0;
    for (; i < end; i++) {
        double value = values[i * stride];
        int at_min = value == min, at_max = value == max;
        if (!(at_min | at_max | ((value >= from) & (value <= to))) ||
            !(fractional || is_whole(value)))
            break;
        lows += at_min;
        highs += at_max;
    }
    pattern->low.count += lows;
    pattern->high.count += highs;
    return i;
}

void farout_pattern_add(struct pattern *pattern, const double *values, size_t stride,
                        const int64_t *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (pattern->falls)
            i = pass_over_known(pattern, values, stride, i, count);
        if (i < count)
            add_value(pattern, (struct row_sample){rows[i], values[i * stride]});
    }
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
