/* Estimates the lenses that sum over all the rows, from the dense tiles: density, and eccentricity,
 * which is the mean distance. */
#include "clustering/mapper/lens.h"
#include "pairwise/all_pairs.h"
#include "pairwise/density.h"

enum { TASK_ROWS = 128 };

/* Terms that come to under 2^-53 are lost beside the row's own, in any order. Only the rows of
 * which that is sure get an estimate of 1. */
static double density_estimate(double others)
{
    return others < 0x1p-54 ? 1 : 1 + max_real(others, DBL_EPSILON);
}

static farout_status copy_densities(const struct sorter *densities, double *values,
                                    farout_error *error)
{
    int64_t total = farout_sorter_count(densities);
    for (int64_t first = 0; first < total; first += TASK_ROWS) {
        struct row_value records[TASK_ROWS];
        size_t count = min_size((size_t)(total - first), TASK_ROWS);
        FAROUT_TRY(farout_sorter_read(densities, first, count, records, error));
        for (size_t i = 0; i < count; i++)
            values[records[i].row] = records[i].value;
    }
    return FAROUT_OK;
}

static farout_status estimate_density(struct reading *reading, struct lens *lens,
                                      farout_error *error)
{
    struct density density = {0};
    farout_status status = farout_density_sum(reading->job, &reading->source, density_estimate,
                                              &density, reading->stats, error);
    if (status == FAROUT_OK)
        status = copy_densities(density.values, lens->values, error);
    farout_sorter_free(density.values);
    lens->bandwidth = density.bandwidth;
    return status;
}

/* A tile above the diagonal counts for its rows and for its columns. The sum of a dropped row is
 * NaN from the start, and its distances count for nothing. */
struct adding {
    struct workers *workers;
    double *sums;
    const struct finished_tile *tile;
};

static farout_status add_across(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct adding *adding = context;
    const struct finished_tile *tile = adding->tile;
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
    const struct finished_tile *tile = adding->tile;
    size_t first = task * TASK_ROWS, end = min_size(first + TASK_ROWS, tile->width);
    double *restrict sums = adding->sums + tile->first;
    for (size_t i = 0; i < tile->height; i++) {
        const double *distances = (const double *)tile->values + i * tile->pitch;
        for (size_t j = tile->top == tile->first ? max_size(first, i + 1) : first; j < end; j++)
            sums[j] += max_real(distances[j], 0);
    }
    return FAROUT_OK;
}

static farout_status add_tile(void *context, const struct finished_tile *tile, farout_error *error)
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
    const struct row_reader *source = &reading->source;
    struct all_pairs all_pairs = {.job = reading->job,
                                  .left = source,
                                  .right = source,
                                  .precision = FAROUT_FLOAT64,
                                  .on_tile = add_tile,
                                  .context =
                                      &(struct adding){reading->job->workers, lens->values, NULL},
                                  .stats = reading->stats};
    FAROUT_TRY(farout_all_pairs_run(&all_pairs, error));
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
