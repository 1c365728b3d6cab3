/* Places the intervals, and sorts the rows into bins. */
#include "clustering/mapper/cover.h"

#include "job/settings/clustering.h"
#include "metric/order.h"

/* The intervals of one lens, in ascending order of both their low and their high ends. */
struct axis {
    struct lens *lens;
    struct interval *intervals;
    size_t count;
};

struct cover_builder {
    struct row_scan *scan;
    struct axis axes[MAX_LENSES]; /* without a second lens, the second has one interval */
    size_t *next;                 /* by bin: its size, and then where its next row goes */
};

/* ---- Intervals ---- */

static struct interval range_of(const struct row_scan *scan, const struct lens *lens)
{
    struct interval range = {INFINITY, -INFINITY};
    for (size_t row = 0; row < scan->reader.count; row++) {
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

static farout_status place_uniform(struct row_scan *scan, struct axis *axis, farout_error *error)
{
    struct lens *lens = axis->lens;
    struct interval range = range_of(scan, lens);
    if (lens_is_estimated(lens)) {
        FAROUT_TRY(farout_lens_refine(scan, lens, &range, 1, error));
        range = range_of(scan, lens);
    }
    space_evenly(axis, range, scan->job->clustering->overlap);
    return lens_is_estimated(lens)
               ? farout_lens_refine(scan, lens, axis->intervals, axis->count, error)
               : FAROUT_OK;
}

/* Gives every interval the same number of ranks. It also takes the rows that tie with its ends. */
static void space_by_rank(const struct row_scan *scan, struct axis *axis, struct scored_row *ranked)
{
    size_t rows = 0;
    for (size_t row = 0; row < scan->reader.count; row++)
        if (!isnan(axis->lens->values[row]))
            ranked[rows++] = (struct scored_row){-axis->lens->values[row], (int64_t)row};
    farout_order_sort(ranked, rows);
    double advance = 1 - scan->job->clustering->overlap;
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

static farout_status place_equal_counts(struct row_scan *scan, struct axis *axis,
                                        farout_error *error)
{
    struct scored_row *ranked;
    FAROUT_TRY(FAROUT_ALLOCATE(scan->job->budget, ranked, scan->reader.count, error));
    farout_status status = FAROUT_OK;
    if (lens_is_estimated(axis->lens)) {
        space_by_rank(scan, axis, ranked);
        status = farout_lens_refine(scan, axis->lens, axis->intervals, axis->count, error);
    }
    space_by_rank(scan, axis, ranked);
    drop_repeats(axis);
    farout_release(ranked);
    return status;
}

static farout_status place_intervals(struct row_scan *scan, struct axis *axis, farout_error *error)
{
    const struct clustering_settings *settings = scan->job->clustering;
    struct interval range = range_of(scan, axis->lens);
    if (!isfinite(range.high - range.low))
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "the range of the lens %s in %s is too large for float64; see --scale",
                           axis->lens->name, farout_table_name(scan->reader.table));
    if (range.low == range.high)
        farout_monitor_notice(scan->job->monitor, "the lens %s is the same for every row",
                              axis->lens->name);
    axis->count = (size_t)settings->intervals;
    FAROUT_TRY(FAROUT_ALLOCATE(scan->job->budget, axis->intervals, axis->count, error));
    return (settings->cover == COVER_UNIFORM ? place_uniform : place_equal_counts)(scan, axis,
                                                                                   error);
}

/* ---- Bins ---- */

struct interval_span {
    size_t first, end;
};

/* The intervals that contain a row. A dropped row has none, as no comparison with NaN holds. */
static struct interval_span intervals_of(const struct axis *axis, size_t row)
{
    if (!axis->lens)
        return (struct interval_span){0, 1};
    double value = axis->lens->values[row];
    size_t first = 0;
    for (size_t count = axis->count; count > 1; count -= count / 2)
        first += axis->intervals[first + count / 2 - 1].high < value ? count / 2 : 0;
    size_t end = first;
    while (end < axis->count && axis->intervals[end].low <= value)
        end++;
    return (struct interval_span){first, end};
}

/* Puts each row in its bins or, if `rows` is NULL, only counts the rows of each bin. */
static farout_status assign_rows(const struct cover_builder *builder, int64_t *rows,
                                 farout_error *error)
{
    const struct row_scan *scan = builder->scan;
    for (size_t row = 0; row < scan->reader.count; row++) {
        struct interval_span down = intervals_of(&builder->axes[0], row);
        struct interval_span across = intervals_of(&builder->axes[1], row);
        for (size_t i = down.first; i < down.end; i++) {
            for (size_t j = across.first; j < across.end; j++) {
                size_t place = builder->next[i * builder->axes[1].count + j]++;
                if (rows)
                    rows[place] = (int64_t)row;
            }
        }
        if (row % 4096 == 0)
            FAROUT_TRY(farout_monitor_check(scan->job->monitor, error));
    }
    return FAROUT_OK;
}

static farout_status fill_bins(struct cover_builder *builder, struct cover *cover,
                               farout_error *error)
{
    struct budget *budget = builder->scan->job->budget;
    const struct axis *axes = builder->axes;
    builder->next = farout_allocate(budget, axes[0].count, axes[1].count * sizeof(size_t), error);
    if (!builder->next)
        return FAROUT_ERROR_MEMORY;
    FAROUT_TRY(assign_rows(builder, NULL, error));

    size_t cells = axes[0].count * axes[1].count, occupied = 0;
    for (size_t cell = 0; cell < cells; cell++)
        occupied += builder->next[cell] > 0;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, cover->bins, occupied, error));
    for (size_t cell = 0; cell < cells; cell++) {
        struct bin bin = {.sides = {axes[0].intervals[cell / axes[1].count]},
                          .first = cover->entries,
                          .count = builder->next[cell]};
        if (bin.count == 0)
            continue;
        if (axes[1].lens)
            bin.sides[1] = axes[1].intervals[cell % axes[1].count];
        cover->bins[cover->bin_count++] = bin;
        builder->next[cell] = bin.first;
        cover->entries += bin.count;
        cover->most_rows = max_size(cover->most_rows, bin.count);
    }
    FAROUT_TRY(FAROUT_ALLOCATE(budget, cover->rows, cover->entries, error));
    return assign_rows(builder, cover->rows, error);
}

farout_status farout_cover_build(struct row_scan *scan, struct lenses *lenses, struct cover *cover,
                                 farout_error *error)
{
    struct cover_builder builder = {.scan = scan, .axes[1].count = 1};
    farout_status status = FAROUT_OK;
    for (size_t i = 0; i < lenses->count && status == FAROUT_OK; i++) {
        builder.axes[i].lens = &lenses->each[i];
        status = place_intervals(scan, &builder.axes[i], error);
    }
    if (status == FAROUT_OK)
        status = fill_bins(&builder, cover, error);
    for (size_t i = 0; i < MAX_LENSES; i++)
        farout_release(builder.axes[i].intervals);
    farout_release(builder.next);
    return status;
}

void farout_cover_free(struct cover *cover)
{
    farout_release(cover->bins);
    farout_release(cover->rows);
    farout_release(cover->labels);
}
