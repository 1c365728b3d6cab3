/* Places the intervals, and sorts the rows into bins. */
#include "clustering/mapper/cover.h"

#include "job/settings/clustering.h"
#include "search/order.h"

/* The intervals of one lens. Their lows never fall, nor do their highs. */
struct axis {
    struct lens *lens;
    struct interval *intervals;
    size_t count;
};

struct covering {
    struct reading *reading;
    struct axis axes[MOST_LENSES]; /* without a second lens, the second has one interval */
    size_t *next;                  /* by bin: its size, and then where its next row goes */
};

/* ---- Intervals ---- */

static struct interval range_of(const struct reading *reading, const struct lens *lens)
{
    struct interval range = {INFINITY, -INFINITY};
    for (size_t row = 0; row < reading->source.count; row++) {
        range.low = min_real(lens->values[row], range.low);
        range.high = max_real(lens->values[row], range.high);
    }
    return range;
}

/* KeplerMapper's intervals, with its roundings. Where those would leave a value out, at an end of
 * the range or between intervals that only touch, an interval is stretched to take it. */
static void space_evenly(struct axis *axis, struct interval range, double overlap)
{
    double count = (double)axis->count, length = range.high - range.low;
    double inset = (length - (count - 1) / count * length) / 2;
    double radius = length / (2 * count * (1 - overlap));
    double first = range.low + inset, last = range.high - inset;
    double step = axis->count > 1 ? (last - first) / (count - 1) : 0;
    struct interval *intervals = axis->intervals, *end = intervals + axis->count - 1;
    for (size_t i = 0; i < axis->count; i++) {
        double centre = i > 0 && i == axis->count - 1 ? last : (double)i * step + first;
        intervals[i] = (struct interval){centre - radius, centre + radius};
    }
    intervals->low = min_real(intervals->low, range.low);
    end->high = max_real(end->high, range.high);
    for (struct interval *at = intervals; at < end; at++)
        at->high = max_real(at->high, nextafter(at[1].low, -INFINITY));
}

static farout_status place_uniform(struct reading *reading, struct axis *axis, farout_error *error)
{
    struct lens *lens = axis->lens;
    struct interval range = range_of(reading, lens);
    if (lens_is_total(lens)) {
        FAROUT_TRY(farout_lens_settle(reading, lens, &range, 1, error));
        range = range_of(reading, lens);
    }
    space_evenly(axis, range, reading->job->clustering->overlap);
    return lens_is_total(lens)
               ? farout_lens_settle(reading, lens, axis->intervals, axis->count, error)
               : FAROUT_OK;
}

/* Each interval spans as many ranks, and takes every row that ties with one of its ends. */
static void space_by_rank(const struct reading *reading, struct axis *axis,
                          struct scored_row *ranked)
{
    size_t rows = 0;
    for (size_t row = 0; row < reading->source.count; row++)
        if (!isnan(axis->lens->values[row]))
            ranked[rows++] = (struct scored_row){-axis->lens->values[row], (int64_t)row};
    farout_order_sort(ranked, rows);
    double advance = 1 - reading->job->clustering->overlap;
    double length = (double)rows / ((double)(axis->count - 1) * advance + 1);
    for (size_t i = 0; i < axis->count; i++) {
        size_t first = min_size((size_t)((double)i * advance * length + 0.5), rows - 1);
        size_t end =
            clamp_size((size_t)(((double)i * advance + 1) * length + 0.5), first + 1, rows);
        axis->intervals[i] = (struct interval){-ranked[first].score, -ranked[end - 1].score};
    }
}

static void drop_repeats(struct axis *axis)
{
    size_t kept = 1;
    struct interval *intervals = axis->intervals;
    for (size_t i = 1; i < axis->count; i++)
        if (intervals[i].low > intervals[kept - 1].low ||
            intervals[i].high > intervals[kept - 1].high)
            intervals[kept++] = intervals[i];
    axis->count = kept;
}

static farout_status place_equal_counts(struct reading *reading, struct axis *axis,
                                        farout_error *error)
{
    struct scored_row *ranked;
    FAROUT_TRY(FAROUT_ALLOCATE(reading->job->budget, ranked, reading->source.count, error));
    farout_status status = FAROUT_OK;
    if (lens_is_total(axis->lens)) {
        space_by_rank(reading, axis, ranked);
        status = farout_lens_settle(reading, axis->lens, axis->intervals, axis->count, error);
    }
    space_by_rank(reading, axis, ranked);
    drop_repeats(axis);
    farout_release(ranked);
    return status;
}

static farout_status place_intervals(struct reading *reading, struct axis *axis,
                                     farout_error *error)
{
    const struct clustering_settings *settings = reading->job->clustering;
    struct interval range = range_of(reading, axis->lens);
    if (!isfinite(range.high - range.low))
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "the range of the lens %s in %s is too large for float64; see --scale",
                           axis->lens->name, farout_table_name(reading->source.table));
    if (range.low == range.high)
        farout_monitor_notice(reading->job->monitor, "the lens %s is the same for every row",
                              axis->lens->name);
    axis->count = (size_t)settings->intervals;
    FAROUT_TRY(FAROUT_ALLOCATE(reading->job->budget, axis->intervals, axis->count, error));
    return (settings->cover == COVER_UNIFORM ? place_uniform : place_equal_counts)(reading, axis,
                                                                                   error);
}

/* ---- Bins ---- */

struct run {
    size_t first, end;
};

/* None for a dropped row, as no comparison with NaN holds. */
static struct run intervals_of(const struct axis *axis, size_t row)
{
    if (!axis->lens)
        return (struct run){0, 1};
    double value = axis->lens->values[row];
    size_t first = 0;
    for (size_t count = axis->count; count > 1; count -= count / 2)
        first += axis->intervals[first + count / 2 - 1].high < value ? count / 2 : 0;
    size_t end = first;
    while (end < axis->count && axis->intervals[end].low <= value)
        end++;
    return (struct run){first, end};
}

/* Without `rows` it only counts. */
static farout_status deal_rows(const struct covering *covering, int64_t *rows, farout_error *error)
{
    const struct reading *reading = covering->reading;
    for (size_t row = 0; row < reading->source.count; row++) {
        struct run down = intervals_of(&covering->axes[0], row);
        struct run across = intervals_of(&covering->axes[1], row);
        for (size_t i = down.first; i < down.end; i++) {
            for (size_t j = across.first; j < across.end; j++) {
                size_t place = covering->next[i * covering->axes[1].count + j]++;
                if (rows)
                    rows[place] = (int64_t)row;
            }
        }
        if (row % 4096 == 0)
            FAROUT_TRY(farout_monitor_check(reading->job->monitor, error));
    }
    return FAROUT_OK;
}

static farout_status fill_bins(struct covering *covering, struct cover *cover, farout_error *error)
{
    struct budget *budget = covering->reading->job->budget;
    const struct axis *axes = covering->axes;
    covering->next = farout_allocate(budget, axes[0].count, axes[1].count * sizeof(size_t), error);
    if (!covering->next)
        return FAROUT_ERROR_MEMORY;
    FAROUT_TRY(deal_rows(covering, NULL, error));

    size_t cells = axes[0].count * axes[1].count, occupied = 0;
    for (size_t cell = 0; cell < cells; cell++)
        occupied += covering->next[cell] > 0;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, cover->bins, occupied, error));
    for (size_t cell = 0; cell < cells; cell++) {
        struct bin bin = {.sides = {axes[0].intervals[cell / axes[1].count]},
                          .first = cover->entries,
                          .count = covering->next[cell]};
        if (bin.count == 0)
            continue;
        if (axes[1].lens)
            bin.sides[1] = axes[1].intervals[cell % axes[1].count];
        cover->bins[cover->bin_count++] = bin;
        covering->next[cell] = bin.first;
        cover->entries += bin.count;
        cover->most_rows = max_size(cover->most_rows, bin.count);
    }
    FAROUT_TRY(FAROUT_ALLOCATE(budget, cover->rows, cover->entries, error));
    return deal_rows(covering, cover->rows, error);
}

farout_status farout_cover_build(struct reading *reading, struct lenses *lenses,
                                 struct cover *cover, farout_error *error)
{
    *cover = (struct cover){0};
    struct covering covering = {.reading = reading, .axes[1].count = 1};
    farout_status status = FAROUT_OK;
    for (size_t i = 0; i < lenses->count && status == FAROUT_OK; i++) {
        covering.axes[i].lens = &lenses->each[i];
        status = place_intervals(reading, &covering.axes[i], error);
    }
    if (status == FAROUT_OK)
        status = fill_bins(&covering, cover, error);
    for (size_t i = 0; i < MOST_LENSES; i++)
        farout_release(covering.axes[i].intervals);
    farout_release(covering.next);
    return status;
}

void farout_cover_free(struct cover *cover)
{
    farout_release(cover->bins);
    farout_release(cover->rows);
}
