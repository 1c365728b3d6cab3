/* The reference is kept in panels of PANEL_ROWS rows, column by column. Each vector lane then adds
 * up one pair in the very order of metric_distance, so a sum of squares is already exact, unless it
 * has keys.
 *
 * The panels are sorted by one column. A query starts at its own place in that order and works
 * outward, until the difference in that column alone is too large. */
#include "search/direct.h"

#include "metric/keys.h"
#include "metric/order.h"
#include "metric/vector_total.h"
#include "table/state.h"

enum {
    PANEL_VECTORS = 4,
    PANEL_ROWS = PANEL_VECTORS * VECTOR_LANES,
    AXIS_SAMPLE = 16,
    MOST_ROWS = 4096,
    MOST_POWER_ROWS = 128, /* in Minkowski distance, most pairs are computed one by one */
    MOST_VALUES = 1 << 17  /* the panels fit the second-level cache */
};

static size_t row_bytes(size_t columns)
{
    return 3 * columns * sizeof(double) + 2 * sizeof(int64_t) + sizeof(struct scored_row);
}

size_t farout_direct_most_rows(struct metric metric, size_t columns, size_t bytes)
{
    size_t fitting = min_size(bytes / row_bytes(columns), MOST_VALUES / columns);
    return min_size(fitting - fitting % PANEL_ROWS,
                    metric.kind == METRIC_MINKOWSKI ? MOST_POWER_ROWS : MOST_ROWS);
}

/* ---- Loading ---- */

/* Takes its room from `*next`. The panels' room is free until they are filled. */
static farout_status read_rows(struct direct *direct, struct table *table, struct direct_rows *to,
                               double **next, farout_error *error)
{
    struct table_shape shape = farout_table_shape(table);
    size_t count = (size_t)shape.positions, values = count * shape.columns;
    *to = (struct direct_rows){count, *next, (int64_t *)(*next + values)};
    *next += values + count;
    if (shape.type == FAROUT_FLOAT64)
        return farout_table_read(table, 0, 0, count, to->values, to->rows, error);
    FAROUT_TRY(farout_table_read(table, 0, 0, count, direct->panels, to->rows, error));
    values_to_doubles(direct->panels, FAROUT_FLOAT32, values, to->values);
    return FAROUT_OK;
}

/* The column in which some pairs of rows differ the most. It is a key only if all are. */
static size_t widest_column(const struct direct *direct)
{
    size_t columns = direct->columns, step = direct->reference.count / AXIS_SAMPLE * columns;
    size_t widest = columns - 1;
    double most = 0;
    for (size_t j = direct->keys.count; j < columns; j++) {
        const double *values = direct->reference.values + j;
        double spread = 0;
        for (size_t i = 1; i < AXIS_SAMPLE; i++)
            spread += fabs(values[i * step] - values[(i - 1) * step]);
        widest = spread > most ? j : widest;
        most = max_real(most, spread);
    }
    return widest;
}

/* One panel needs no order. */
static void sort_rows(struct direct *direct)
{
    size_t count = direct->reference.count;
    direct->axis = count > PANEL_ROWS ? widest_column(direct) : 0;
    for (size_t i = 0; i < count; i++)
        direct->order[i] = (struct scored_row){
            direct->reference.values[i * direct->columns + direct->axis], (int64_t)i};
    if (count > PANEL_ROWS)
        farout_order_sort(direct->order, count);
}

/* The last row fills the rest of its panel. */
static void fill_panels(struct direct *direct)
{
    size_t columns = direct->columns, count = direct->reference.count;
    for (size_t i = 0; i < round_up(count, PANEL_ROWS); i++) {
        const double *row =
            direct->reference.values + (size_t)direct->order[min_size(i, count - 1)].row * columns;
        double *to = direct->panels + (i - i % PANEL_ROWS) * columns + i % PANEL_ROWS;
        for (size_t j = 0; j < columns; j++)
            to[j * PANEL_ROWS] = row[j];
    }
}

farout_status farout_direct_load(struct direct *direct, struct tables tables, farout_error *error)
{
    struct job *job = tables.reference->job;
    struct table_shape shape = farout_table_shape(tables.reference);
    size_t rows = round_up(
        max_size((size_t)shape.positions, (size_t)farout_table_shape(tables.queries).positions),
        PANEL_ROWS);
    if (direct->columns == 0)
        direct->chords = chords_of(job->metric, shape.columns);
    direct->columns = shape.columns;
    direct->keys = shape.keys;
    FAROUT_TRY(farout_buffer_reserve(&direct->memory, job->budget, rows * row_bytes(shape.columns),
                                     0, error));
    direct->panels = (double *)direct->memory.bytes;
    direct->order = (struct scored_row *)(direct->panels + rows * shape.columns);
    double *next = (double *)(direct->order + rows);
    FAROUT_TRY(read_rows(direct, tables.reference, &direct->reference, &next, error));
    direct->queries = direct->reference;
    if (tables_differ(tables))
        FAROUT_TRY(read_rows(direct, tables.queries, &direct->queries, &next, error));
    sort_rows(direct);
    fill_panels(direct);
    return FAROUT_OK;
}

void farout_direct_close(struct direct *direct)
{
    farout_release(direct->memory.bytes);
}

/* ---- Searching ---- */

/* Gives each pair's total, and returns a bit for each that is at most `limit`. The total for
 * Minkowski distance is the largest difference, which is only a lower bound. */
INLINED unsigned fold_panel(enum total_kind kind, const struct direct *direct, const double *point,
                            const double *panel, double limit, double totals[PANEL_ROWS])
{
    double_vector sums[PANEL_VECTORS] = {0};
    for (size_t j = 0; j < direct->keys.count; j++, panel += PANEL_ROWS) {
        double weight = direct->keys.weights[j];
        double_vector weights = {weight, weight, weight, weight};
#pragma GCC unroll 4
        for (size_t v = 0; v < PANEL_VECTORS; v++) {
            mask_vector unequal = point[j] != VECTOR_AT(panel + v * VECTOR_LANES);
            add_key_term(kind, &sums[v], &unequal, &weights);
        }
    }
    for (size_t j = direct->keys.count; j < direct->columns; j++, panel += PANEL_ROWS) {
#pragma GCC unroll 4
        for (size_t v = 0; v < PANEL_VECTORS; v++) {
            double_vector difference = point[j] - VECTOR_AT(panel + v * VECTOR_LANES);
            add_term(kind, &sums[v], &difference);
        }
    }
    mask_vector near = {0};
#pragma GCC unroll 4
    for (size_t v = 0; v < PANEL_VECTORS; v++) {
        *(double_vector *)(totals + v * VECTOR_LANES) = sums[v];
        near |= (sums[v] <= limit) & (mask_vector){1, 2, 4, 8} << v * VECTOR_LANES;
    }
    return (unsigned)(near[0] | near[1] | near[2] | near[3]);
}

/* One query's search. */
struct scan {
    struct direct *direct;
    const double *point;
    double limit; /* on the total of a pair that can matter; negative once none can */

    int64_t missing; /* a screen only counts pairs, and needs so many more */

    /* Otherwise */
    const struct queries *record;
    const struct goal *goal;
    double radius; /* the goal's */
};

INLINED void set_limit(struct scan *scan)
{
    const struct direct *direct = scan->direct;
    struct metric metric = direct->chords.metric;
    double bound =
        query_goal_bound(scan->record, 0, *query_heap(scan->record, 0), scan->goal, scan->radius);
    if (bound < 0) {
        scan->limit = -1;
    } else if (!metric_is_quadratic(metric)) {
        scan->limit = total_at(total_kind_of(metric), direct->columns, bound) * (1 + CHORD_MARGIN);
    } else {
        double chord = outer_chord(&direct->chords, bound);
        scan->limit = max_real(chord * chord * (1 + CHORD_MARGIN), LEAST_DOUBLE_TOTAL);
    }
}

INLINED void offer_pair(enum total_kind kind, struct scan *scan, size_t index, double total)
{
    const struct direct *direct = scan->direct;
    const struct queries *record = scan->record;
    struct metric metric = direct->chords.metric;
    const double *other = direct->reference.values + index * direct->columns;
    int64_t row = direct->reference.rows[index];
    if (total > scan->limit || !goal_pairs(scan->goal, query_at(record, 0)->row, row))
        return;
    /* Copies of a row are common, and their distance of 0 takes the longest to compute. */
    if (*query_heap(record, 0) == 0 && record->with_rows && row > *query_neighbors(record, 0))
        return;
    double distance =
        kind == TOTAL_SQUARES && direct->keys.count == 0
            ? metric_from_sum(metric, total, scan->point, other, FAROUT_FLOAT64, direct->columns)
            : keyed_distance(metric, direct->keys, scan->point, other, FAROUT_FLOAT64,
                             direct->columns);
    if (heap_offer(query_heap(record, 0), query_neighbors(record, 0), record->k, distance, row))
        set_limit(scan);
}

INLINED void meet_panel(enum total_kind kind, struct scan *scan, size_t panel)
{
    struct direct *direct = scan->direct;
    size_t first = panel * PANEL_ROWS,
           count = min_size(direct->reference.count - first, PANEL_ROWS);
    double totals[PANEL_ROWS];
    unsigned near = fold_panel(kind, direct, scan->point, direct->panels + first * direct->columns,
                               scan->limit, totals);
    near &= (1U << count) - 1;
    direct->pairs += (int64_t)count;
    if (!scan->record) {
        scan->missing -= __builtin_popcount(near);
        scan->limit = scan->missing > 0 ? scan->limit : -1;
        return;
    }
    for (; near; near &= near - 1) {
        size_t lane = (size_t)__builtin_ctz(near);
        offer_pair(kind, scan, (size_t)direct->order[first + lane].row, totals[lane]);
    }
}

/* The first panel that reaches down to the value, or else the last. */
static size_t panel_of(const struct direct *direct, double value)
{
    size_t low = 0;
    for (size_t high = (direct->reference.count - 1) / PANEL_ROWS; low < high;) {
        size_t middle = (low + high) / 2;
        if (direct->order[(middle + 1) * PANEL_ROWS - 1].score > value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The panels from `before` to `after` have been met. No total is less than one of its terms. */
INLINED void scan_as(enum total_kind kind, struct scan *scan)
{
    const struct direct *direct = scan->direct;
    double value = scan->point[direct->axis];
    size_t panel = panel_of(direct, value), before = panel, after = panel + 1;
    for (;;) {
        meet_panel(kind, scan, panel);
        bool has_before = before > 0, has_after = after * PANEL_ROWS < direct->reference.count;
        double up = has_before ? direct->order[before * PANEL_ROWS - 1].score - value : INFINITY;
        double down = has_after ? value - direct->order[after * PANEL_ROWS].score : INFINITY;
        double gap = min_real(up, down);
        if (direct->axis < direct->keys.count && gap > 0)
            gap = direct->keys.weights[direct->axis];
        double term = kind == TOTAL_SQUARES ? gap * gap : kind == TOTAL_UNEQUAL ? gap > 0 : gap;
        if (!(has_before || has_after) || term > scan->limit)
            return;
        panel = has_before && up <= down ? --before : after++;
    }
}

static ALSO_FOR_AVX2 void run_scan(struct scan *scan)
{
    enum total_kind kind = total_kind_of(scan->direct->chords.metric);
    if (kind == TOTAL_SQUARES)
        scan_as(TOTAL_SQUARES, scan);
    else if (kind == TOTAL_ABSOLUTES)
        scan_as(TOTAL_ABSOLUTES, scan);
    else if (kind == TOTAL_UNEQUAL)
        scan_as(TOTAL_UNEQUAL, scan);
    else
        scan_as(TOTAL_LARGEST, scan);
}

void farout_direct_tighten(struct direct *direct, size_t index, const struct queries *record,
                           const struct goal *goal)
{
    struct scan scan = {direct, direct->queries.values + index * direct->columns, .record = record,
                        .goal = goal, .radius = goal_radius(goal)};
    set_limit(&scan);
    run_scan(&scan);
    query_rescore(record, 0, goal);
}

/* A pair whose total is at most this lies strictly within `radius`. It is 0 if no total says so. */
static double inner_limit(const struct direct *direct, double radius)
{
    struct metric metric = direct->chords.metric;
    if (!metric_is_quadratic(metric)) {
        bool usable = metric.kind != METRIC_MINKOWSKI && radius >= LEAST_DOUBLE_TOTAL;
        double total = total_at(total_kind_of(metric), direct->columns, radius);
        return usable ? total * (1 - CHORD_MARGIN) : 0;
    }
    double chord = inner_chord(&direct->chords, radius),
           square = chord * chord * (1 - CHORD_MARGIN);
    return square >= LEAST_DOUBLE_TOTAL && square <= DBL_MAX ? square : 0;
}

bool farout_direct_screen(struct direct *direct, size_t index, const struct goal *goal)
{
    struct scan scan = {direct, direct->queries.values + index * direct->columns,
                        inner_limit(direct, goal_radius(goal)),
                        .missing = (int64_t)goal->k + !goal->foreign};
    if (scan.limit > 0)
        run_scan(&scan);
    return scan.missing <= 0;
}
