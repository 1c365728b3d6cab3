/* The totals of a subtile. Over wide rows, a sum of squares takes half the instructions in the
 * product form ‖a‖² + ‖b‖² - 2a·b. That form is used for each pair for which it provably cancels
 * too little to matter, and differences are used for the rest. */
#include "device/cpu/dense_kernels.h"

enum {
    SINGLE_PAIR_COST = 32, /* the cost of one pair alone, in pairs of a whole subtile */
    PROBED_PAIRS = 64,
    PROBED_COLUMNS = 32
};

/* The relative error allowed in a sum of squares. Every metric then stays within 1e-12. */
#define TOLERANCE 9e-13

/* A term passes through at most this many roundings in a sum that goes fold by fold. */
static double roundings(size_t columns)
{
    return (double)(FOLD_COLUMNS + divide_up(columns, FOLD_COLUMNS) + 3);
}

/* The product form errs by at most roundings · ε · (‖a‖² + ‖b‖²), as 2|a·b| is within that sum. Its
 * result can be trusted if it is at least this fraction of the sum. */
static double trusted_fraction(size_t columns)
{
    return roundings(columns) * DBL_EPSILON / TOLERANCE;
}

void farout_panel_squares(const double *panel, size_t panel_rows, size_t columns, double *squares)
{
    for (size_t first = 0; first < columns; first += FOLD_COLUMNS) {
        double sums[MOST_DENSE_PANEL_ROWS] = {0};
        for (size_t j = first; j < min_size(first + FOLD_COLUMNS, columns); j++) {
            for (size_t i = 0; i < panel_rows; i++)
                sums[i] += panel[j * panel_rows + i] * panel[j * panel_rows + i];
        }
        for (size_t i = 0; i < panel_rows; i++)
            squares[i] = (first ? squares[i] : 0) + sums[i];
    }
}

static double pair_total(const struct subtile *subtile, size_t panel_rows, size_t i, size_t j)
{
    const double *a = subtile->left + packed_index(i, panel_rows, subtile->columns);
    const double *b = subtile->right + packed_index(j, panel_rows, subtile->columns);
    size_t end = subtile->columns * panel_rows, fold = FOLD_COLUMNS * panel_rows;
    double total = 0;
    for (size_t first = 0; first < end; first += fold) {
        double sum = 0;
        for (size_t at = first; at < min_size(first + fold, end); at += panel_rows)
            sum += (a[at] - b[at]) * (a[at] - b[at]);
        total += sum;
    }
    return total;
}

/* Guesses from a few columns of a few pairs whether the product form will be accurate enough. This
 * saves clustered rows from being computed in both forms. */
static bool products_look_accurate(const struct subtile *subtile, size_t panel_rows)
{
    size_t columns = subtile->columns, unresolved_count = 0;
    size_t step = columns / PROBED_COLUMNS * panel_rows;
    for (size_t pair = 0; pair < PROBED_PAIRS; pair++) {
        size_t i = random_bits(2 * pair) % subtile->height,
               j = random_bits(2 * pair + 1) % subtile->width;
        const double *a = subtile->left + packed_index(i, panel_rows, columns);
        const double *b = subtile->right + packed_index(j, panel_rows, columns);
        double total = 0, squares = 0;
        for (size_t at = 0; at < PROBED_COLUMNS * step; at += step) {
            total += (a[at] - b[at]) * (a[at] - b[at]);
            squares += a[at] * a[at] + b[at] * b[at];
        }
        unresolved_count += a != b && total < squares * trusted_fraction(columns);
    }
    return unresolved_count * SINGLE_PAIR_COST < PROBED_PAIRS;
}

/* Turns products into sums of squares, or into UNRESOLVED, and counts those. */
static size_t expand_products(const struct subtile *subtile)
{
    double fraction = trusted_fraction(subtile->columns);
    size_t unresolved_count = 0;
    for (size_t i = 0; i < subtile->height; i++) {
        double *totals = subtile->totals + i * SUBTILE_ROWS, left = subtile->left_squares[i];
        for (size_t j = subtile->upper ? i : 0; j < subtile->width; j++) {
            double squares = left + subtile->right_squares[j], total = squares - 2 * totals[j];
            bool trusted = total >= squares * fraction && squares <= DBL_MAX;
            totals[j] = trusted ? total : UNRESOLVED;
            unresolved_count += !trusted;
        }
    }
    return unresolved_count;
}

static farout_status resolve_pairs(const struct subtile *subtile, size_t panel_rows,
                                   struct monitor *monitor, farout_error *error)
{
    for (size_t i = 0; i < subtile->height; i++) {
        double *totals = subtile->totals + i * SUBTILE_ROWS;
        for (size_t j = subtile->upper ? i : 0; j < subtile->width; j++) {
            if (totals[j] >= 0)
                continue;
            totals[j] = pair_total(subtile, panel_rows, i, j);
            FAROUT_TRY(farout_monitor_check(monitor, error));
        }
    }
    return FAROUT_OK;
}

static farout_status fold_all(fold_fn *fold, const struct subtile *subtile, struct monitor *monitor,
                              farout_error *error)
{
    for (size_t first = 0; first < subtile->columns; first += FOLD_COLUMNS) {
        fold(subtile, first, min_size(first + FOLD_COLUMNS, subtile->columns));
        FAROUT_TRY(farout_monitor_check(monitor, error));
    }
    return FAROUT_OK;
}

farout_status farout_subtile_totals(const struct dense_kernels *kernels,
                                    const struct subtile *subtile, struct monitor *monitor,
                                    farout_error *error)
{
    if (metric_is_quadratic(subtile->metric) && subtile->columns >= LEAST_PRODUCT_COLUMNS &&
        products_look_accurate(subtile, kernels->panel_rows)) {
        FAROUT_TRY(fold_all(kernels->multiply, subtile, monitor, error));
        size_t unresolved_count = expand_products(subtile);
        if (unresolved_count * SINGLE_PAIR_COST <= subtile->height * subtile->width)
            return unresolved_count ? resolve_pairs(subtile, kernels->panel_rows, monitor, error)
                                    : FAROUT_OK;
    }
    return fold_all(kernels->fold, subtile, monitor, error);
}
