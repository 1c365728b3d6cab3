/* Measures the total variance of a table, in two passes. */
#include "pairwise/bandwidth.h"

#include "base/text/decimal.h"
#include "job/settings/pairwise.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define BLOCK_BYTES (32 * KIB)

/* Welford's running variance, of half of each value's offset from the first row's. Those cannot
 * overflow, and a first pass finds the scale at which their squares neither do nor underflow. */
struct spread {
    const struct ordered *source;
    size_t block_rows;
    int64_t *rows;
    double *values, *origin, *means, *squares;
    double count, largest, scale; /* the scale is 0 in the first pass */
};

static void add_row(struct spread *spread, const double *row, size_t columns)
{
    if (spread->count++ == 0)
        memcpy(spread->origin, row, columns * sizeof *row);
    double share = 1 / spread->count, scale = spread->scale, largest = spread->largest;
    for (size_t j = 0; j < columns; j++) {
        double offset = row[j] / 2 - spread->origin[j] / 2;
        if (scale == 0) {
            largest = fabs(offset) > largest ? fabs(offset) : largest;
            continue;
        }
        double step = offset * scale - spread->means[j];
        spread->means[j] += step * share;
        spread->squares[j] += step * step * (1 - share);
    }
    spread->largest = largest;
}

static farout_status add_rows(struct spread *spread, struct monitor *monitor, farout_error *error)
{
    const struct ordered *source = spread->source;
    size_t columns = source->shape.columns;
    spread->count = 0;
    for (size_t first = 0; first < source->count; first += spread->block_rows) {
        size_t count = min_size(source->count - first, spread->block_rows);
        FAROUT_TRY(farout_ordered_read(source, 0, first, count, FAROUT_FLOAT64, spread->values,
                                       spread->rows, error));
        for (size_t i = 0; i < count; i++) {
            if (spread->rows[i] != NO_ROW)
                add_row(spread, spread->values + i * columns, columns);
        }
        farout_monitor_advance(monitor, (int64_t)count);
        FAROUT_TRY(farout_monitor_check(monitor, error));
    }
    return FAROUT_OK;
}

static farout_status measure(struct spread *spread, struct monitor *monitor, double *deviation,
                             farout_error *error)
{
    farout_monitor_phase(monitor, "measuring the variance", "rows",
                         2 * (int64_t)spread->source->count);
    FAROUT_TRY(add_rows(spread, monitor, error));
    spread->scale = ldexp(1, -ilogb(fmax(spread->largest, DBL_MIN)));
    FAROUT_TRY(add_rows(spread, monitor, error));
    double total = 0;
    for (size_t j = 0; j < spread->source->shape.columns; j++)
        total += spread->squares[j];
    *deviation = 2 * sqrt(total / spread->count) / spread->scale;
    return FAROUT_OK;
}

/* The root of the sum of the columns' population variances. */
static farout_status total_deviation(struct job *job, const struct ordered *source,
                                     double *deviation, farout_error *error)
{
    size_t columns = source->shape.columns;
    struct spread spread = {.source = source,
                            .block_rows = divide_up(BLOCK_BYTES, (columns + 1) * sizeof(double))};
    farout_status status = FAROUT_ALLOCATE(job->budget, spread.rows, spread.block_rows, error);
    if (status == FAROUT_OK)
        status =
            FAROUT_ALLOCATE(job->budget, spread.origin, (3 + spread.block_rows) * columns, error);
    if (status == FAROUT_OK) {
        spread.means = spread.origin + columns;
        spread.squares = spread.means + columns;
        spread.values = spread.squares + columns;
        status = measure(&spread, job->monitor, deviation, error);
    }
    farout_release(spread.rows);
    farout_release(spread.origin);
    return status;
}

farout_status farout_bandwidth_choose(struct job *job, const struct ordered *source,
                                      double *bandwidth, farout_error *error)
{
    *bandwidth = job->pairwise->bandwidth;
    if (*bandwidth > 0)
        return FAROUT_OK;
    FAROUT_TRY(total_deviation(job, source, bandwidth, error));
    if (*bandwidth > DBL_MAX)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "the spread of %s is too large for float64; see --scale",
                           farout_table_name(source->table));
    if (*bandwidth == 0) { /* the rows are all equal, and any bandwidth gives the same */
        *bandwidth = 1;
        return FAROUT_OK;
    }
    char text[DECIMAL_SIZE];
    farout_monitor_notice(job->monitor,
                          "the bandwidth is %.*s, the root of the total variance; see --bandwidth",
                          (int)farout_decimal_real(*bandwidth, text), text);
    return FAROUT_OK;
}
