/* Chooses the bandwidth, and adds up each row's sums from the tiles of a sweep. */
#include "neighbors/density.h"

#include "base/decimal.h"
#include "neighbors/sweep.h"

#include <string.h>

#define BLOCK_BYTES (32 * KIB)

/* ---- The default bandwidth ---- */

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

static farout_status choose_bandwidth(struct job *job, const struct ordered *source,
                                      double *bandwidth, farout_error *error)
{
    *bandwidth = job->options->bandwidth;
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

/* ---- The sums ---- */

struct summing {
    size_t count; /* of row numbers */
    bool log;
    struct by_row *densities;
};

static void copy_record(const void *context, size_t index, size_t worker, void *record)
{
    (void)worker;
    *(struct row_value *)record = ((const struct row_value *)context)[index];
}

/* A row's own term, 1, is added last, so that the logarithm of a lonely row keeps its digits. */
static farout_status take_tile(void *context, const struct swept *tile, farout_error *error)
{
    const struct summing *summing = context;
    double *sums = (double *)tile->row_room;
    for (size_t i = 0; i < tile->height; i++)
        sums[i] = (tile->first ? sums[i] : 0) + ((const double *)tile->values)[i];
    if (tile->first + tile->width < summing->count)
        return FAROUT_OK;

    struct row_value *records = (struct row_value *)tile->tile_room;
    size_t count = 0;
    for (size_t i = 0; i < tile->height; i++) {
        double value = summing->log ? log1p(sums[i]) : 1 + sums[i];
        if (!isnan(value))
            records[count++] = (struct row_value){(int64_t)(tile->top + i), value};
    }
    return farout_by_row_add(summing->densities, count, copy_record, records, error);
}

static farout_status sum_all(struct job *job, const struct ordered *source, struct density *density,
                             struct search_stats *stats, farout_error *error)
{
    FAROUT_TRY(choose_bandwidth(job, source, &density->bandwidth, error));
    FAROUT_TRY(farout_by_row_new(job, sizeof(struct row_value), source->shape.rows,
                                 &density->values, error));
    struct sweep sweep = {.job = job,
                          .left = source,
                          .right = source,
                          .precision = FAROUT_FLOAT64,
                          .bandwidth = density->bandwidth,
                          .take = take_tile,
                          .context =
                              &(struct summing){source->count, job->options->log, density->values},
                          .tile_room = sizeof(struct row_value),
                          .row_room = sizeof(double),
                          .stats = stats};
    FAROUT_TRY(farout_sweep(&sweep, error));
    FAROUT_TRY(farout_by_row_finish(density->values, error));
    stats->spilled_bytes += source->copy.size + farout_by_row_spilled_bytes(density->values);
    return FAROUT_OK;
}

farout_status farout_density_find(struct job *job, struct table *table, struct density *density,
                                  struct search_stats *stats, farout_error *error)
{
    FAROUT_TRY(farout_tables_check((struct tables){table, table}, 0, error));
    struct ordered source;
    farout_status status = farout_ordered_open(&source, job, table, error);
    if (status == FAROUT_OK)
        status = sum_all(job, &source, density, stats, error);
    farout_ordered_close(&source);
    return status;
}
