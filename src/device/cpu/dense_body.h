/* The dense kernels, written once. Each dense_*.c defines the sizes, the types vdouble and
 * vlong and a few operations, and then includes this file. */
#include "device/cpu/dense_kernels.h"
#include "device/cpu/dense_math.h"

/* The totals of LEFT_ROWS rows with one panel stay in registers; for products, of PRODUCT_ROWS. */
#define VECTORS VECTORS_PER_PANEL
#define PANEL ((size_t)VECTORS * LANES)

/* Terms with a whole exponent up to this are quicker by multiplying. */
enum { MOST_WHOLE_POWER = 64 };

/* `whole` is p, or 0 if multiplying will not do. */
ALWAYS_INLINE vdouble power_of(vdouble base, double p, unsigned whole)
{
    if (!whole)
        return power_of_two(logarithm(base) * p);
    vdouble power = whole % 2 ? base : splat(1);
    while (whole /= 2) {
        base *= base;
        if (whole % 2)
            power *= base;
    }
    return power;
}

/* The term that each column adds. Only `p` and `whole` are not compile-time constants. */
struct term {
    enum total_kind kind;
    bool product; /* a * b, in place of the square of the difference */
    double p;
    unsigned whole;
};

ALWAYS_INLINE size_t rows_for(struct term term)
{
    return LEFT_ROWS + (size_t)term.product * (PRODUCT_ROWS - LEFT_ROWS);
}

ALWAYS_INLINE vdouble add_term(struct term term, vdouble total, vdouble a, vdouble b)
{
    if (term.product)
        return multiply_add(a, b, total);
    switch (term.kind) {
    case TOTAL_SQUARES:
        return multiply_add(a - b, a - b, total);
    case TOTAL_ABSOLUTES:
        return total + absolute(a - b);
    case TOTAL_LARGEST:
        return maximum(total, absolute(a - b));
    case TOTAL_UNEQUAL:
        return total + blend(a != b, splat(1), splat(0));
    default:
        return total + power_of(absolute(a - b), term.p, term.whole);
    }
}

ALWAYS_INLINE void add_column(struct term term, const double *left, const double *right,
                              vdouble sums[][VECTORS])
{
#pragma GCC unroll 8
    for (size_t i = 0; i < rows_for(term); i++) {
#pragma GCC unroll 3
        for (size_t v = 0; v < VECTORS; v++)
            sums[i][v] = add_term(term, sums[i][v], splat(left[i]), load(right + v * LANES));
    }
}

/* Each call sums from 0, so rounding errors grow with its columns and with the number of calls,
 * and not with their product. */
ALWAYS_INLINE void fold_rows(struct term term, const double *left, const double *right,
                             size_t columns, bool fresh, double *totals)
{
    vdouble sums[PRODUCT_ROWS][VECTORS] = {0};
    size_t j = 0;
    for (; term.kind != TOTAL_POWERS && j + 2 <= columns; j += 2) {
        add_column(term, left + j * PANEL, right + j * PANEL, sums);
        add_column(term, left + (j + 1) * PANEL, right + (j + 1) * PANEL, sums);
    }
    for (; j < columns; j++)
        add_column(term, left + j * PANEL, right + j * PANEL, sums);
#pragma GCC unroll 8
    for (size_t i = 0; i < rows_for(term); i++) {
#pragma GCC unroll 3
        for (size_t v = 0; v < VECTORS; v++) {
            double *total = totals + i * SUBTILE_ROWS + v * LANES;
            vdouble before = fresh ? splat(0) : load(total), after = before + sums[i][v];
            if (term.kind == TOTAL_LARGEST)
                after = maximum(before, sums[i][v]);
            store(total, after);
        }
    }
}

/* Prefetches the part of a panel that corresponds to some of a subtile's rows. The calls for a
 * whole subtile spread the panel's load over the time that the previous panel is in use. */
ALWAYS_INLINE void prefetch(const double *panel, size_t first_row, size_t rows)
{
    enum { LINE = 8, PER_ROW = (FOLD_COLUMNS * PANEL / SUBTILE_ROWS + LINE - 1) / LINE * LINE };
    for (size_t at = 0; at < rows * PER_ROW; at += LINE)
        __builtin_prefetch(panel + first_row * PER_ROW + at, 0, 2);
}

ALWAYS_INLINE void fold_as(struct term term, const struct subtile *subtile, size_t first,
                           size_t end)
{
    size_t columns = subtile->columns;
    for (size_t j = 0; j < subtile->width; j += PANEL) {
        const double *right = subtile->right + j * columns + first * PANEL;
        const double *next_right =
            j + PANEL < subtile->width ? right + PANEL * columns : subtile->right + end * PANEL;
        const double *next_left =
            subtile->left + (j < subtile->height ? j * columns : 0) + end * PANEL;
        size_t height = subtile->upper ? min_size(subtile->height, j + PANEL) : subtile->height;
        for (size_t i = 0; i < height; i += rows_for(term)) {
            prefetch(next_right, i, rows_for(term));
            prefetch(next_left, i, rows_for(term));
            fold_rows(term, subtile->left + packed_index(i, PANEL, columns) + first * PANEL, right,
                      end - first, first == 0, subtile->totals + i * SUBTILE_ROWS + j);
        }
    }
}

static void fold(const struct subtile *subtile, size_t first, size_t end)
{
    enum total_kind kind = total_kind_of(subtile->metric);
    double p = subtile->metric.p;
    if (kind == TOTAL_SQUARES)
        fold_as((struct term){.kind = TOTAL_SQUARES}, subtile, first, end);
    else if (kind == TOTAL_ABSOLUTES)
        fold_as((struct term){.kind = TOTAL_ABSOLUTES}, subtile, first, end);
    else if (kind == TOTAL_LARGEST)
        fold_as((struct term){.kind = TOTAL_LARGEST}, subtile, first, end);
    else if (kind == TOTAL_UNEQUAL)
        fold_as((struct term){.kind = TOTAL_UNEQUAL}, subtile, first, end);
    else if (p <= MOST_WHOLE_POWER && p == floor(p))
        fold_as((struct term){.kind = TOTAL_POWERS, .whole = (unsigned)p}, subtile, first, end);
    else
        fold_as((struct term){.kind = TOTAL_POWERS, .p = p}, subtile, first, end);
}

static void multiply(const struct subtile *subtile, size_t first, size_t end)
{
    fold_as((struct term){.kind = TOTAL_SQUARES, .product = true}, subtile, first, end);
}

/* distance_from_total, a vector at a time. */
ALWAYS_INLINE vdouble distances_from(struct metric metric, vdouble total, double least,
                                     size_t columns)
{
    vlong in_range = (total >= least) & (total <= DBL_MAX);
    vdouble unresolved = splat(UNRESOLVED);
    switch (metric.kind) {
    case METRIC_EUCLIDEAN:
        return blend(in_range, square_root(total), unresolved);
    case METRIC_MINKOWSKI: {
        vdouble root = blend(total > 0, power_of_two(logarithm(total) / metric.p), splat(0));
        return blend(in_range & (total < 0x1p1000), root, unresolved);
    }
    case METRIC_COSINE:
    case METRIC_CORRELATION:
        return total / 2;
    case METRIC_ANGLE:
    case METRIC_HAVERSINE:
        return blend(total <= MOST_SQUARED_CHORD,
                     2 * metric_radian(metric) * arcsine(square_root(total) / 2), unresolved);
    case METRIC_HAMMING:
        return total / (double)columns;
    default:
        return total;
    }
}

static bool finish(double *totals, size_t count, struct metric metric, double least, size_t columns)
{
    vlong unresolved_lanes = {0};
    size_t j = 0;
    for (; j + LANES <= count; j += LANES) {
        vdouble distances = distances_from(metric, load(totals + j), least, columns);
        unresolved_lanes |= distances < 0;
        store(totals + j, distances);
    }
    bool unresolved = false;
    for (; j < count; j++) {
        totals[j] = distances_from(metric, splat(totals[j]), least, columns)[0];
        unresolved |= totals[j] < 0;
    }
    for (size_t lane = 0; lane < LANES; lane++)
        unresolved |= unresolved_lanes[lane] != 0;
    return unresolved;
}

ALWAYS_INLINE vdouble weights_of(vdouble distances, double bandwidth)
{
    vdouble ratio = distances / bandwidth;
    return power_of_two(ratio * ratio * (-M_LOG2E / 2));
}

static double gaussian_sum(const double *distances, size_t count, double bandwidth)
{
    vdouble sums = {0};
    size_t j = 0;
    for (; j + LANES <= count; j += LANES)
        sums += weights_of(load(distances + j), bandwidth);
    double sum = 0;
    for (; j < count; j++)
        sum += weights_of(splat(distances[j]), bandwidth)[0];
    for (size_t lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    return sum;
}

const struct dense_kernels KERNELS = {.panel_rows = PANEL,
                                      .fold = fold,
                                      .multiply = multiply,
                                      .finish = finish,
                                      .gaussian_sum = gaussian_sum};
