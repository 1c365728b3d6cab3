/* Follows a column's values in the order of their rows. */
#include "table/pattern.h"

#include "base/numbers.h"

#include <math.h>

enum { RUN_VALUES = 16 };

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

typedef double two_values __attribute__((vector_size(16)));
typedef int64_t two_masks __attribute__((vector_size(16)));

/* If the next RUN_VALUES tell nothing new, only counts the repeats of the extremes among them,
 * without a branch that depends on those. Only for a pattern that has fallen. */
static bool add_known_run(struct pattern *pattern, const double *values, size_t stride)
{
    double min = pattern->low.value, max = -pattern->high.value;
    double from = pattern->low.next, to = -pattern->high.next;
    double rounder = pattern->fractional ? 0 : 0x1.8p52; /* changes a value that is not whole */
    two_masks known = {-1, -1}, lows = {0}, highs = {0};
    for (size_t i = 0; i < RUN_VALUES; i += 2) {
        two_values two = {values[i * stride], values[(i + 1) * stride]};
        two_masks at_min = two == min, at_max = two == max;
        known &=
            (at_min | at_max | ((two >= from) & (two <= to))) & (two + rounder - rounder == two);
        lows -= at_min;
        highs -= at_max;
    }
    if (!(known[0] & known[1]) || min < -0x1p51) /* below that, the rounder keeps halves */
        return false;
    pattern->low.count += lows[0] + lows[1];
    pattern->high.count += highs[0] + highs[1];
    return true;
}

void farout_pattern_add(struct pattern *pattern, const double *values, size_t stride,
                        const int64_t *rows, size_t count)
{
    for (size_t first = 0; first < count; first += RUN_VALUES) {
        size_t end = min_size(first + RUN_VALUES, count);
        if (pattern->falls && end - first == RUN_VALUES &&
            add_known_run(pattern, values + first * stride, stride))
            continue;
        for (size_t i = first; i < end; i++)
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
