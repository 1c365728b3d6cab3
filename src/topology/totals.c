/* The lenses that sum over all the rows: density, and eccentricity, which is the mean distance.
 *
 * Each is defined by float64 terms added in the order of the rows. A lens matters only through the
 * intervals that a row falls in, so the dense tiles estimate every value, and the definition is
 * worked out just for the few rows that their error leaves in doubt. */
#include "metric/metric.h"
#include "neighbors/density.h"
#include "neighbors/sweep.h"
#include "topology/lens.h"

#include <string.h>

/* Ten times the errors that docs/distances.md states, or more; settling needs four times. */
#define DENSITY_DOUBT 1e-5
#define DISTANCE_DOUBT 1e-10
#define ANGULAR_DOUBT 1e-13

#define GAUSSIAN_BASE 0.6065306597126334 /* exp(-1/2) */

enum { TASK_ROWS = 128, MOST_DOUBTFUL = 256 };

/* ---- Estimates ---- */

static farout_status copy_densities(const struct by_row *densities, double *values,
                                    farout_error *error)
{
    int64_t total = farout_by_row_count(densities);
    for (int64_t first = 0; first < total; first += TASK_ROWS) {
        struct row_value records[TASK_ROWS];
        size_t count = min_size((size_t)(total - first), TASK_ROWS);
        FAROUT_TRY(farout_by_row_read(densities, first, count, records, error));
        for (size_t i = 0; i < count; i++)
            values[records[i].row] = records[i].value;
    }
    return FAROUT_OK;
}

static farout_status estimate_density(struct reading *reading, struct lens *lens,
                                      farout_error *error)
{
    struct density density = {0};
    farout_status status =
        farout_density_find(reading->job, reading->source.table, &density, reading->stats, error);
    if (status == FAROUT_OK)
        status = copy_densities(density.values, lens->values, error);
    farout_by_row_free(density.values);
    lens->bandwidth = density.bandwidth;
    return status;
}

/* A tile above the diagonal counts for its rows and for its columns. The sum of a dropped row is
 * NaN from the start, and its distances count for nothing. */
struct adding {
    struct workers *workers;
    double *sums;
    const struct swept *tile;
};

static farout_status add_across(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct adding *adding = context;
    const struct swept *tile = adding->tile;
    for (size_t i = task * TASK_ROWS; i < min_size((task + 1) * TASK_ROWS, tile->height); i++) {
        const double *distances = (const double *)tile->values + i * tile->pitch;
        double sums[4] = {0};
        size_t j = tile->top == tile->first ? i + 1 : 0;
        for (; j + 4 <= tile->width; j += 4)
            for (size_t lane = 0; lane < 4; lane++)
                sums[lane] += max_real(distances[j + lane], 0);
        for (; j < tile->width; j++)
            sums[0] += max_real(distances[j], 0);
        adding->sums[tile->top + i] += sums[0] + sums[1] + sums[2] + sums[3];
    }
    return FAROUT_OK;
}

static farout_status add_down(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct adding *adding = context;
    const struct swept *tile = adding->tile;
    size_t first = task * TASK_ROWS, end = min_size(first + TASK_ROWS, tile->width);
    double *restrict sums = adding->sums + tile->first;
    for (size_t i = 0; i < tile->height; i++) {
        const double *distances = (const double *)tile->values + i * tile->pitch;
        for (size_t j = tile->top == tile->first ? max_size(first, i + 1) : first; j < end; j++)
            sums[j] += max_real(distances[j], 0);
    }
    return FAROUT_OK;
}

static farout_status add_tile(void *context, const struct swept *tile, farout_error *error)
{
    struct adding *adding = context;
    adding->tile = tile;
    FAROUT_TRY(farout_workers_run(adding->workers, divide_up(tile->height, TASK_ROWS), add_across,
                                  adding, error));
    return farout_workers_run(adding->workers, divide_up(tile->width, TASK_ROWS), add_down, adding,
                              error);
}

static farout_status start_sums(void *context, struct strip strip, farout_error *error)
{
    (void)error;
    for (size_t i = 0; i < strip.count; i++)
        ((double *)context)[strip.rows[i]] = 0;
    return FAROUT_OK;
}

static farout_status estimate_eccentricity(struct reading *reading, struct lens *lens,
                                           farout_error *error)
{
    const struct ordered *source = &reading->source;
    struct sweep sweep = {.job = reading->job,
                          .left = source,
                          .right = source,
                          .precision = FAROUT_FLOAT64,
                          .take = add_tile,
                          .context = &(struct adding){reading->job->workers, lens->values, NULL},
                          .stats = reading->stats};
    FAROUT_TRY(farout_sweep(&sweep, error));
    for (size_t row = 0; row < source->count; row++)
        lens->values[row] /= (double)source->shape.rows;
    return FAROUT_OK;
}

farout_status farout_lens_estimate(struct reading *reading, struct lens *lens, farout_error *error)
{
    if (lens->kind == LENS_ECCENTRICITY)
        FAROUT_TRY(farout_reading_pass(reading, "reading", start_sums, lens->values, error));
    double passes = reading->stats->passes; /* a sweep counts from 0 */
    FAROUT_TRY((lens->kind == LENS_DENSITY ? estimate_density
                                           : estimate_eccentricity)(reading, lens, error));
    reading->stats->passes += passes;
    return FAROUT_OK;
}

/* ---- Exact values ---- */

struct settling {
    struct reading *reading;
    struct lens *lens;
    size_t *doubtful, left; /* the rows still to settle */

    /* Distinct rows, whose sums one pass finds. There is room for one more. */
    double *values, sums[MOST_DOUBTFUL];
    size_t count, capacity;
    struct strip strip;
};

static bool is_doubtful(const struct settling *settling, double value,
                        const struct interval *intervals, size_t count)
{
    const struct reading *reading = settling->reading;
    double share = settling->lens->kind == LENS_DENSITY ? DENSITY_DOUBT : DISTANCE_DOUBT;
    double doubt = value * (share + 8 * DBL_EPSILON * (double)reading->source.shape.rows) +
                   (metric_is_angular(reading->job->options->metric) ? ANGULAR_DOUBT : DBL_MIN);
    for (size_t i = 0; i < count; i++)
        if (fabs(value - intervals[i].low) <= doubt || fabs(value - intervals[i].high) <= doubt)
            return true;
    return false;
}

static farout_status add_terms(void *context, size_t index, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    struct settling *settling = context;
    const struct lens *lens = settling->lens;
    struct metric metric = settling->reading->job->options->metric;
    size_t columns = settling->reading->columns;
    double sum = settling->sums[index];
    for (size_t i = 0; i < settling->strip.count; i++) {
        double term =
            metric_distance(metric, settling->values + index * columns,
                            settling->strip.values + i * columns, FAROUT_FLOAT64, columns);
        if (lens->kind == LENS_DENSITY) {
            term /= lens->bandwidth;
            term = portable_power(GAUSSIAN_BASE, term * term);
        }
        sum += term;
    }
    settling->sums[index] = sum;
    return FAROUT_OK;
}

static farout_status add_strip(void *context, struct strip strip, farout_error *error)
{
    struct settling *settling = context;
    settling->strip = strip;
    return farout_workers_run(settling->reading->job->workers, settling->count, add_terms, settling,
                              error);
}

/* Reads a row after the distinct ones, and finds the first that equals it, which may be itself. */
static farout_status find_copy(const struct settling *settling, size_t row, size_t *index,
                               farout_error *error)
{
    size_t columns = settling->reading->columns;
    double *own = settling->values + settling->count * columns;
    FAROUT_TRY(farout_reading_row(settling->reading, row, own, error));
    for (*index = 0; memcmp(settling->values + *index * columns, own, columns * sizeof *own) != 0;)
        ++*index;
    return farout_monitor_check(settling->reading->job->monitor, error);
}

/* Settles some distinct rows, and all their copies. */
static farout_status settle_some(struct settling *settling, farout_error *error)
{
    struct reading *reading = settling->reading;
    size_t index, left = 0;
    settling->count = 0;
    for (size_t i = 0; i < settling->left && settling->count < settling->capacity; i++) {
        FAROUT_TRY(find_copy(settling, settling->doubtful[i], &index, error));
        settling->count += index == settling->count;
    }
    memset(settling->sums, 0, sizeof settling->sums);
    FAROUT_TRY(farout_reading_pass(reading, NULL, add_strip, settling, error));
    reading->stats->pairs += (int64_t)settling->count * reading->source.shape.rows;

    double divisor = settling->lens->kind == LENS_DENSITY ? 1 : (double)reading->source.shape.rows;
    for (size_t i = 0; i < settling->left; i++) {
        size_t row = settling->doubtful[i];
        FAROUT_TRY(find_copy(settling, row, &index, error));
        if (index < settling->count)
            settling->lens->values[row] = settling->sums[index] / divisor;
        else
            settling->doubtful[left++] = row;
    }
    farout_monitor_advance(reading->job->monitor, (int64_t)(settling->left - left));
    settling->left = left;
    return FAROUT_OK;
}

static farout_status settle_all(struct settling *settling, const struct interval *intervals,
                                size_t count, farout_error *error)
{
    const struct reading *reading = settling->reading;
    struct budget *budget = reading->job->budget;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, settling->doubtful, reading->source.count, error));
    for (size_t row = 0; row < reading->source.count; row++)
        if (is_doubtful(settling, settling->lens->values[row], intervals, count))
            settling->doubtful[settling->left++] = row;
    size_t room = farout_budget_available(budget) / 2 / (reading->columns * sizeof(double));
    settling->capacity = clamp_size(room, 1, MOST_DOUBTFUL);
    FAROUT_TRY(FAROUT_ALLOCATE(budget, settling->values,
                               (settling->capacity + 1) * reading->columns, error));
    farout_monitor_phase(reading->job->monitor, "settling the lens", "rows",
                         (int64_t)settling->left);
    while (settling->left > 0)
        FAROUT_TRY(settle_some(settling, error));
    return FAROUT_OK;
}

farout_status farout_lens_settle(struct reading *reading, struct lens *lens,
                                 const struct interval *intervals, size_t count,
                                 farout_error *error)
{
    struct settling settling = {.reading = reading, .lens = lens};
    farout_status status = settle_all(&settling, intervals, count, error);
    farout_release(settling.doubtful);
    farout_release(settling.values);
    return status;
}
