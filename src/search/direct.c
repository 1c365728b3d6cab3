/* The reference is kept in panels of PANEL_ROWS rows, column by column. Each vector lane then adds
 * up one pair in the very order of metric_distance, so a sum of squares is already exact. */
#include "search/direct.h"

#include "base/vectors.h"
#include "metric/total.h"
#include "table/state.h"

enum {
    PANEL_VECTORS = 4,
    PANEL_ROWS = PANEL_VECTORS * VECTOR_LANES,
    MOST_ROWS = 4096,
    MOST_POWER_ROWS = 128, /* in Minkowski distance, most pairs are computed one by one */
    MOST_VALUES = 1 << 17  /* the panels fit the second-level cache */
};

static size_t row_bytes(size_t columns)
{
    return 3 * columns * sizeof(double) + 2 * sizeof(int64_t);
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

/* The last row fills the rest of its panel. */
static void fill_panels(struct direct *direct)
{
    size_t columns = direct->columns, count = direct->reference.count;
    for (size_t i = 0; i < round_up(count, PANEL_ROWS); i++) {
        const double *row = direct->reference.values + min_size(i, count - 1) * columns;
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
    FAROUT_TRY(farout_buffer_reserve(&direct->memory, job->budget, rows * row_bytes(shape.columns),
                                     0, error));
    direct->panels = (double *)direct->memory.bytes;
    double *next = direct->panels + rows * shape.columns;
    FAROUT_TRY(read_rows(direct, tables.reference, &direct->reference, &next, error));
    direct->queries = direct->reference;
    if (tables_differ(tables))
        FAROUT_TRY(read_rows(direct, tables.queries, &direct->queries, &next, error));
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
INLINED unsigned fold_panel(enum total_kind kind, const double *point, const double *panel,
                            size_t columns, double limit, double totals[PANEL_ROWS])
{
    double_vector sums[PANEL_VECTORS] = {0};
    for (size_t j = 0; j < columns; j++, panel += PANEL_ROWS) {
#pragma GCC unroll 4
        for (size_t v = 0; v < PANEL_VECTORS; v++) {
            double_vector difference = point[j] - VECTOR_AT(panel + v * VECTOR_LANES);
            double_vector size = (double_vector)((mask_vector)difference & INT64_MAX);
            mask_vector larger = size > sums[v];
            if (kind == TOTAL_SQUARES)
                sums[v] += difference * difference;
            else if (kind == TOTAL_ABSOLUTES)
                sums[v] += size;
            else if (kind == TOTAL_UNEQUAL)
                sums[v] += (double_vector)((size > 0) & (int64_t)double_bits(1));
            else
                sums[v] = (double_vector)(((mask_vector)size & larger) |
                                          ((mask_vector)sums[v] & ~larger));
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

/* A pair within `distance` has a total of at most this. */
static double total_limit(const struct direct *direct, double distance)
{
    struct metric metric = direct->chords.metric;
    if (!metric_is_quadratic(metric))
        return distance * (metric.kind == METRIC_HAMMING ? (double)direct->columns : 1) *
               (1 + CHORD_MARGIN);
    double chord = outer_chord(&direct->chords, distance);
    return max_real(chord * chord * (1 + CHORD_MARGIN), LEAST_DOUBLE_TOTAL);
}

static double pair_distance(const struct direct *direct, const double *point, size_t other,
                            double total)
{
    struct metric metric = direct->chords.metric;
    const double *row = direct->reference.values + other * direct->columns;
    return metric_is_quadratic(metric)
               ? metric_from_sum(metric, total, point, row, FAROUT_FLOAT64, direct->columns)
               : metric_distance(metric, point, row, FAROUT_FLOAT64, direct->columns);
}

INLINED void tighten_as(enum total_kind kind, struct direct *direct, const double *point,
                        const struct queries *record, const struct goal *goal)
{
    const struct direct_rows *reference = &direct->reference;
    double *heap = query_heap(record, 0), radius = goal_radius(goal), limit = 0;
    int64_t *neighbors = query_neighbors(record, 0), self = query_at(record, 0)->row;
    size_t first = 0;
    for (bool changed = true; first < reference->count; first += PANEL_ROWS) {
        if (changed) {
            double bound = query_goal_bound(record, 0, heap[0], goal, radius);
            if (bound < 0)
                break;
            limit = total_limit(direct, bound);
        }
        double totals[PANEL_ROWS];
        unsigned near = fold_panel(kind, point, direct->panels + first * direct->columns,
                                   direct->columns, limit, totals);
        near &= (1U << min_size(reference->count - first, PANEL_ROWS)) - 1;
        for (changed = false; near; near &= near - 1) {
            size_t other = first + (size_t)__builtin_ctz(near);
            if (goal_pairs(goal, self, reference->rows[other]))
                changed |= heap_offer(heap, neighbors, record->k,
                                      pair_distance(direct, point, other, totals[other - first]),
                                      reference->rows[other]);
        }
    }
    direct->pairs += (int64_t)min_size(first, reference->count);
}

static ALSO_FOR_AVX2 void tighten(struct direct *direct, const double *point,
                                  const struct queries *record, const struct goal *goal)
{
    enum total_kind kind = total_kind_of(direct->chords.metric);
    if (kind == TOTAL_SQUARES)
        tighten_as(TOTAL_SQUARES, direct, point, record, goal);
    else if (kind == TOTAL_ABSOLUTES)
        tighten_as(TOTAL_ABSOLUTES, direct, point, record, goal);
    else if (kind == TOTAL_UNEQUAL)
        tighten_as(TOTAL_UNEQUAL, direct, point, record, goal);
    else
        tighten_as(TOTAL_LARGEST, direct, point, record, goal);
}

void farout_direct_tighten(struct direct *direct, size_t index, const struct queries *record,
                           const struct goal *goal)
{
    tighten(direct, direct->queries.values + index * direct->columns, record, goal);
    query_rescore(record, 0, goal);
}
