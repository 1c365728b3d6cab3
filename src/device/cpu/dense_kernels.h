/* The inner loops of distance matrices and densities. Each instruction set has one table. */
#ifndef FAROUT_DEVICE_CPU_DENSE_KERNELS_H
#define FAROUT_DEVICE_CPU_DENSE_KERNELS_H

#include "base/monitor.h"
#include "metric/total.h"

enum {
    FOLD_COLUMNS = 128, /* two panels of this many fit the first-level cache */
    LEAST_PRODUCT_COLUMNS =
        128, /* from here on, a subtile's other rows may choose the form of a sum */
    VECTORS_PER_PANEL = 3,
    MOST_DENSE_PANEL_ROWS = 24,
    SUBTILE_ROWS = 192 /* a multiple of every `panel_rows`; rows of totals lie this far apart */
};

/* Rows are stored in panels: [panel][column][row]. This is where a row's first value lies. */
static inline size_t packed_index(size_t row, size_t panel_rows, size_t columns)
{
    return (row - row % panel_rows) * columns + row % panel_rows;
}

/* The part of a tile that one thread takes. */
struct subtile {
    struct metric metric;
    const double *left, *right;
    const double *left_squares, *right_squares; /* each row's squared length */
    size_t height, width, columns;
    bool upper;     /* only the pairs on and above the diagonal are wanted */
    double *totals; /* with room for the height rounded up to a panel */
};

/* Adds columns [first, end) to the totals. A call with `first` 0 overwrites them instead. */
typedef void fold_fn(const struct subtile *subtile, size_t first, size_t end);

struct dense_kernels {
    size_t panel_rows;
    fold_fn *fold, *multiply; /* the first adds the metric's terms, the second products */

    /* Turns totals into distances, and says whether any is UNRESOLVED. */
    bool (*finish)(double *totals, size_t count, struct metric metric, double least,
                   size_t columns);

    /* The sum of exp(-(distance / bandwidth)² / 2). A distance that is NaN adds nothing. */
    double (*gaussian_sum)(const double *distances, size_t count, double bandwidth);
};

extern const struct dense_kernels farout_dense_scalar, farout_dense_avx2, farout_dense_avx512,
    farout_dense_neon;

/* The squared lengths of a panel's rows, added up as the kernels add. */
void farout_panel_squares(const double *panel, size_t panel_rows, size_t columns, double *squares);

/* Fills the subtile's totals. */
farout_status farout_subtile_totals(const struct dense_kernels *kernels,
                                    const struct subtile *subtile, struct monitor *monitor,
                                    farout_error *error);

#endif
