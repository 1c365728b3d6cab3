/* Samples short runs of rows from all over the table, and sorts each column of them. */
#include "table/quartile_guess.h"

#include <stdlib.h>

enum { RUN_ROWS = 4, RUNS_PER_TASK = 64, ROWS_PER_RUN_SAMPLED = 512 };
enum { FEWEST_RUNS = 256, MOST_RUNS = 16384, FEWEST_ROWS = 64 };

/* Half an interval's width in ranks, over the root of the sample's size: four standard errors. */
#define MARGIN 2

struct sample {
    struct table *table;
    struct guess_request request;
    size_t runs, rows; /* this rank's runs; the rows of all ranks, once they are joined */
    double *values;    /* used_count for each row, with NaNs where a row was dropped */
    double *sorted;    /* room for a column, for each worker */
};

static farout_status read_runs(void *context, size_t item, size_t worker, farout_error *error)
{
    const struct sample *sample = context;
    struct table *table = sample->table;
    size_t places = (size_t)table->source.positions / RUN_ROWS;
    size_t end = min_size((item + 1) * RUNS_PER_TASK, sample->runs);
    size_t start = part_start(places, sample->runs, item * RUNS_PER_TASK) * RUN_ROWS;
    farout_status status = FAROUT_OK;
    farout_source_expect(&table->source, worker, (int64_t)start,
                         part_start(places, sample->runs, end) * RUN_ROWS - start);
    for (size_t run = item * RUNS_PER_TASK; run < end && status == FAROUT_OK; run++) {
        int64_t first = (int64_t)sample_member(places, sample->runs, run, 0) * RUN_ROWS;
        int64_t rows[RUN_ROWS];
        double *values = sample->values + run * RUN_ROWS * table->used_count;
        status = farout_table_gather(table, worker, first, RUN_ROWS,
                                     used_target(table, values, FAROUT_FLOAT64), rows, error);
    }
    farout_source_expect(&table->source, worker, 0, 0);
    return status;
}

static int compare_values(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static farout_status guess_column(void *context, size_t j, size_t worker, farout_error *error)
{
    (void)error;
    const struct sample *sample = context;
    size_t width = sample->table->used_count, last = sample->rows - 1;
    double *sorted = sample->sorted + worker * sample->rows;
    for (size_t i = 0; i <= last; i++)
        sorted[i] = sample->values[i * width + sample->request.first + j];
    qsort(sorted, sample->rows, sizeof *sorted, compare_values);
    size_t margin = (size_t)(MARGIN * sqrt((double)sample->rows));
    struct bounds guesses[QUARTILES];
    for (size_t q = 0; q < QUARTILES; q++) {
        size_t rank = last * (q + 1) / 4;
        guesses[q] = (struct bounds){sorted[rank - min_size(margin, rank)],
                                     sorted[min_size(rank + margin, last)]};
    }
    sample->request.take(sample->request.context, j, guesses);
    return FAROUT_OK;
}

static farout_status guess(struct sample *sample, size_t all_runs, bool *guessed,
                           farout_error *error)
{
    struct table *table = sample->table;
    struct job *job = table->job;
    size_t width = table->used_count, room = all_runs * RUN_ROWS;
    sample->runs = (size_t)((__uint128_t)all_runs * (size_t)table->source.positions /
                            (size_t)table->source.all_positions);
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, sample->values, room * width, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, sample->sorted, room * job->threads, error));
    FAROUT_TRY(farout_workers_run(job->workers, divide_up(sample->runs, RUNS_PER_TASK), read_runs,
                                  sample, error));
    for (size_t i = 0; i < sample->runs * RUN_ROWS; i++)
        if (isfinite(sample->values[i * width]))
            memmove(sample->values + sample->rows++ * width, sample->values + i * width,
                    width * sizeof(double));
    FAROUT_TRY(farout_comm_concatenate(table->source.comm, sample->values, &sample->rows,
                                       width * sizeof(double), error));
    *guessed = sample->rows >= FEWEST_ROWS;
    return *guessed ? farout_workers_run(job->workers, sample->request.count, guess_column, sample,
                                         error)
                    : FAROUT_OK;
}

farout_status farout_quartiles_guess(struct table *table, struct guess_request request,
                                     bool *guessed, farout_error *error)
{
    struct job *job = table->job;
    size_t run_bytes = RUN_ROWS * (table->used_count + job->threads) * sizeof(double);
    size_t runs = min_size((size_t)table->source.all_positions / ROWS_PER_RUN_SAMPLED, MOST_RUNS);
    runs = min_size(runs, farout_budget_available(job->budget) / 2 / run_bytes);
    FAROUT_TRY(farout_comm_size(table->source.comm, REDUCE_MIN, &runs, error));
    *guessed = false;
    if (runs < FEWEST_RUNS)
        return FAROUT_OK;
    struct sample sample = {.table = table, .request = request};
    farout_status status = guess(&sample, runs, guessed, error);
    farout_release(sample.values);
    farout_release(sample.sorted);
    return status;
}
