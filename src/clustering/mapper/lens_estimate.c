/* Estimates, by comparing all pairs on a device, the lenses that sum over all the rows: density,
 * and eccentricity, which is the mean distance. */
#include "clustering/mapper/lens.h"
#include "pairwise/all_pairs.h"
#include "pairwise/density.h"

enum { TASK_ROWS = 128 };

/* Terms that total less than 2^-53 vanish beside the row's own term of 1, in any order. A row gets
 * an estimate of exactly 1 only if that is certain. */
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

farout_status farout_lens_density(struct row_scan *scan, struct lens *lens, farout_error *error)
{
    struct density density = {0};
    farout_status status = farout_density_sum(scan->job, &scan->reader, density_estimate, &density,
                                              scan->stats, error);
    if (status == FAROUT_OK)
        status = copy_densities(density.values, lens->values, error);
    farout_sorter_free(density.values);
    lens->bandwidth = density.bandwidth;
    return status;
}

/* Only tiles on or above the diagonal are computed, so each counts for its rows and its columns. A
 * dropped row's sum is NaN from the start, and its NaN distances count as 0 for the others. */
struct distance_sums {
    struct workers *workers;
    double *sums;
    const struct finished_tile *tile;
};

static farout_status add_to_rows(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct distance_sums *state = context;
    const struct finished_tile *tile = state->tile;
    for (size_t i = task * TASK_ROWS; i < min_size((task + 1) * TASK_ROWS, tile->height); i++) {
        const double *distances = (const double *)tile->values + i * tile->pitch;
        double sums[4] = {0};
        size_t j = tile->top == tile->first ? i + 1 : 0;
        for (; j + 4 <= tile->width; j += 4)
            for (size_t lane = 0; lane < 4; lane++)
                sums[lane] += max_real(distances[j + lane], 0);
        for (; j < tile->width; j++)
            sums[0] += max_real(distances[j], 0);
        state->sums[tile->top + i] += sums[0] + sums[1] + sums[2] + sums[3];
    }
    return FAROUT_OK;
}

static farout_status add_to_columns(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct distance_sums *state = context;
    const struct finished_tile *tile = state->tile;
    size_t first = task * TASK_ROWS, end = min_size(first + TASK_ROWS, tile->width);
    double *restrict sums = state->sums + tile->first;
    for (size_t i = 0; i < tile->height; i++) {
        const double *distances = (const double *)tile->values + i * tile->pitch;
        for (size_t j = tile->top == tile->first ? max_size(first, i + 1) : first; j < end; j++)
            sums[j] += max_real(distances[j], 0);
    }
    return FAROUT_OK;
}

static farout_status add_tile(void *context, const struct finished_tile *tile, farout_error *error)
{
    struct distance_sums *state = context;
    state->tile = tile;
    FAROUT_TRY(farout_workers_run(state->workers, divide_up(tile->height, TASK_ROWS), add_to_rows,
                                  state, error));
    return farout_workers_run(state->workers, divide_up(tile->width, TASK_ROWS), add_to_columns,
                              state, error);
}

static farout_status start_sums(void *context, struct row_batch batch, farout_error *error)
{
    (void)error;
    for (size_t i = 0; i < batch.count; i++)
        ((double *)context)[batch.rows[i]] = 0;
    return FAROUT_OK;
}

farout_status farout_lens_eccentricity(struct row_scan *scan, struct lens *lens,
                                       farout_error *error)
{
    const struct row_reader *reader = &scan->reader;
    struct all_pairs request = {.job = scan->job,
                                .left = reader,
                                .right = reader,
                                .precision = FAROUT_FLOAT64,
                                .on_tile = add_tile,
                                .context =
                                    &(struct distance_sums){scan->job->workers, lens->values, NULL},
                                .stats = scan->stats};
    FAROUT_TRY(farout_row_scan_pass(scan, "reading", start_sums, lens->values, error));
    FAROUT_TRY(farout_all_pairs_run(&request, error));
    for (size_t row = 0; row < reader->count; row++)
        lens->values[row] /= (double)reader->shape.rows;
    return FAROUT_OK;
}
