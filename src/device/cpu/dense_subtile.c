/* The totals of a patch. Sums of squares over wide rows take half the instructions as
 * ‖a‖² + ‖b‖² - 2a·b, so that form serves each pair for which it provably cancels too little to
 * matter. Differences serve the rest. */
#include "device/cpu/dense_kernels.h"

enum {
    LEAST_PRODUCT_COLUMNS = 128,
    LONE_PAIR_COST = 32, /* in pairs of a whole patch */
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

/* The product form errs by at most roundings · ε · (‖a‖² + ‖b‖²), as 2|a·b| is within that sum. It
 * can be trusted where it comes to this share of the sum. */
static double trusted_share(size_t columns)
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

static double lone_total(const struct patch *patch, size_t panel_rows, size_t i, size_t j)
{
    const double *a = patch->left + packed_index(i, panel_rows, patch->columns);
    const double *b = patch->right + packed_index(j, panel_rows, patch->columns);
    size_t end = patch->columns * panel_rows, fold = FOLD_COLUMNS * panel_rows;
    double total = 0;
    for (size_t first = 0; first < end; first += fold) {
        double sum = 0;
        for (size_t at = first; at < min_size(first + fold, end); at += panel_rows)
            sum += (a[at] - b[at]) * (a[at] - b[at]);
        total += sum;
    }
    return total;
}

/* A guess from a few columns of a few pairs, which spares clustered rows both forms in turn. */
static bool products_promise(const struct patch *patch, size_t panel_rows)
{
    size_t columns = patch->columns, doubts = 0;
    size_t step = columns / PROBED_COLUMNS * panel_rows;
    for (size_t pair = 0; pair < PROBED_PAIRS; pair++) {
        size_t i = random_bits(2 * pair) % patch->height,
               j = random_bits(2 * pair + 1) % patch->width;
        const double *a = patch->left + packed_index(i, panel_rows, columns);
        const double *b = patch->right + packed_index(j, panel_rows, columns);
        double total = 0, squares = 0;
        for (size_t at = 0; at < PROBED_COLUMNS * step; at += step) {
            total += (a[at] - b[at]) * (a[at] - b[at]);
            squares += a[at] * a[at] + b[at] * b[at];
        }
        doubts += a != b && total < squares * trusted_share(columns);
    }
    return doubts * LONE_PAIR_COST < PROBED_PAIRS;
}

/* Turns products into sums of squares, or into IN_DOUBT, and counts those. */
static size_t expand_products(const struct patch *patch)
{
    double share = trusted_share(patch->columns);
    size_t doubts = 0;
    for (size_t i = 0; i < patch->height; i++) {
        double *totals = patch->totals + i * PATCH_ROWS, left = patch->left_squares[i];
        for (size_t j = patch->upper ? i : 0; j < patch->width; j++) {
            double squares = left + patch->right_squares[j], total = squares - 2 * totals[j];
            bool trusted = total >= squares * share && squares <= DBL_MAX;
            totals[j] = trusted ? total : IN_DOUBT;
            doubts += !trusted;
        }
    }
    return doubts;
}

static farout_status settle_doubts(const struct patch *patch, size_t panel_rows,
                                   struct monitor *monitor, farout_error *error)
{
    for (size_t i = 0; i < patch->height; i++) {
        double *totals = patch->totals + i * PATCH_ROWS;
        for (size_t j = patch->upper ? i : 0; j < patch->width; j++) {
            if (totals[j] >= 0)
                continue;
            totals[j] = lone_total(patch, panel_rows, i, j);
            FAROUT_TRY(farout_monitor_check(monitor, error));
        }
    }
    return FAROUT_OK;
}

static farout_status fold_all(fold_fn *fold, const struct patch *patch, struct monitor *monitor,
                              farout_error *error)
{
    for (size_t first = 0; first < patch->columns; first += FOLD_COLUMNS) {
        fold(patch, first, min_size(first + FOLD_COLUMNS, patch->columns));
        FAROUT_TRY(farout_monitor_check(monitor, error));
    }
    return FAROUT_OK;
}

farout_status farout_patch_total(const struct dense_kernels *kernels, const struct patch *patch,
                                 struct monitor *monitor, farout_error *error)
{
    if (metric_is_quadratic(patch->metric) && patch->columns >= LEAST_PRODUCT_COLUMNS &&
        products_promise(patch, kernels->panel_rows)) {
        FAROUT_TRY(fold_all(kernels->multiply, patch, monitor, error));
        size_t doubts = expand_products(patch);
        if (doubts * LONE_PAIR_COST <= patch->height * patch->width)
            return doubts ? settle_doubts(patch, kernels->panel_rows, monitor, error) : FAROUT_OK;
    }
    return fold_all(kernels->fold, patch, monitor, error);
}
