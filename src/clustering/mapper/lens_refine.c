/* Works out density and eccentricity by their definition: float64 terms added in the order of the
 * rows. A lens matters only through the intervals that a row falls in, so this is done just for the
 * few rows that the error of their estimates leaves in doubt. */
#include "clustering/mapper/lens.h"
#include "metric/metric.h"

#include <string.h>

/* A hundred times the errors of the estimates; settling needs four times. A distance is within
 * 1e-12 (docs/distances.md), so a density's term is within 1e-12 (distance / bandwidth)² of its
 * size, and those beyond ten bandwidths are of no account. */
#define DENSITY_DOUBT 1e-8
#define DISTANCE_DOUBT 1e-10
#define ANGULAR_DOUBT 1e-13

#define GAUSSIAN_BASE 0.6065306597126334 /* exp(-1/2) */

enum { MOST_DOUBTFUL = 256 };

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
    bool density = settling->lens->kind == LENS_DENSITY;
    if (density && value == 1)
        return false;
    double share = density ? DENSITY_DOUBT : DISTANCE_DOUBT;
    double doubt = value * (share + 8 * DBL_EPSILON * (double)reading->source.shape.rows) +
                   (metric_is_angular(reading->job->metric) ? ANGULAR_DOUBT : DBL_MIN);
    for (const struct interval *interval = intervals; interval < intervals + count; interval++) {
        bool surely_above = density && interval->low <= 1; /* as every density is */
        if ((!surely_above && fabs(value - interval->low) <= doubt) ||
            fabs(value - interval->high) <= doubt)
            return true;
    }
    return false;
}

/* Past this (distance / bandwidth)² a term is too small to change the sum, and is not worked out.
 */
static double gaussian_reach(double sum)
{
    return 2 * M_LN2 * (DBL_MANT_DIG + 2 - ilogb(max_real(sum, DBL_TRUE_MIN)));
}

static farout_status add_terms(void *context, size_t index, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    struct settling *settling = context;
    const struct lens *lens = settling->lens;
    struct metric metric = settling->reading->job->metric;
    size_t columns = settling->reading->columns;
    double sum = settling->sums[index], reach = gaussian_reach(sum);
    for (size_t i = 0; i < settling->strip.count; i++) {
        double distance =
            metric_distance(metric, settling->values + index * columns,
                            settling->strip.values + i * columns, FAROUT_FLOAT64, columns);
        if (lens->kind != LENS_DENSITY) {
            sum += distance;
            continue;
        }
        double ratio = distance / lens->bandwidth;
        if (ratio * ratio > reach)
            continue;
        sum += portable_power(GAUSSIAN_BASE, ratio * ratio);
        if (sum <= 2) /* after that it would hardly shrink */
            reach = gaussian_reach(sum);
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
