/* farout_index: a reference table that stays open, and on its device, between searches. */
#include "commands/run.h"
#include "search/nearest.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { QUERIES_PER_THREAD = 4 }; /* fewer take less time than starting a thread */

struct farout_index {
    pthread_mutex_t lock; /* held during a search */
    struct job job;       /* has a monitor and workers only during a call */
    farout_input *input;
    struct table *table;
    struct device *preloaded; /* that holds the table; NULL if none does */
    pid_t maker;              /* the process that made the index */
};

/* The caller's arrays. */
struct answers {
    int64_t rows;
    int64_t *neighbors;
    double *distances;
};

/* Each call gets a new monitor, since one that was cancelled stays so. */
static farout_status start_threads(struct job *job, size_t threads, farout_error *error)
{
    FAROUT_TRY(farout_monitor_new(job->callbacks, &job->monitor, error));
    return farout_workers_new(threads, job->monitor, &job->workers, error);
}

/* ---- Building ---- */

static farout_status load_on_device(void *context, farout_error *error)
{
    farout_index *index = context;
    return farout_nearest_preload(&index->job, index->table, (size_t)index->job.neighbors->k,
                                  &index->preloaded, error);
}

static farout_status build(farout_index *index, const farout_input *input,
                           const farout_options *options, farout_error *error)
{
    FAROUT_TRY(farout_input_copy(input, &index->input, error));
    FAROUT_TRY(
        farout_run_start_job(&(struct command){.scales = true}, options, &index->job, error));
    FAROUT_TRY(farout_table_open(index->input, &index->job, &index->table, error));
    FAROUT_TRY(farout_table_expect_others(index->table, error));
    int64_t rows = farout_table_shape(index->table).rows;
    if (options->neighbors.k > rows)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "k is %" PRId64 ", but %s has only %" PRId64
                           " usable row%s; k must not exceed the row count",
                           options->neighbors.k, farout_table_name(index->table), rows,
                           rows == 1 ? "" : "s");
    FAROUT_TRY(farout_table_pack(index->table, error));
    return farout_tables_attempt((struct tables){index->table, index->table}, load_on_device, index,
                                 error);
}

farout_status farout_index_new(const farout_input *input, const farout_options *options,
                               farout_index **index, farout_error *error)
{
    *index = NULL;
    if (!input || !options)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "farout_index_new needs an input and options");
    if (options->reference)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "an index is its own reference, so it takes no --against or --train");
    FAROUT_TRY(farout_options_check(options, error));
    farout_index *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return FAROUT_FAIL_MEMORY(error);
    *fresh = (farout_index){.lock = PTHREAD_MUTEX_INITIALIZER, .maker = getpid()};
    farout_status status = build(fresh, input, options, error);
    farout_run_stop_threads(&fresh->job);
    if (status == FAROUT_OK)
        *index = fresh;
    else
        farout_index_free(fresh);
    return status;
}

const char *farout_index_device(const farout_index *index)
{
    return index->preloaded ? index->preloaded->name : NULL;
}

/* A forked child must not call the driver, even to free memory. */
static bool is_on_parents_gpu(const farout_index *index)
{
    return index->preloaded && index->maker != getpid() &&
           strncmp(index->preloaded->name, "cpu", 3) != 0;
}

void farout_index_free(farout_index *index)
{
    if (!index || is_on_parents_gpu(index))
        return;
    if (index->preloaded)
        index->preloaded->ops->close(index->preloaded);
    farout_table_close(index->table);
    farout_job_end(&index->job);
    farout_input_free(index->input);
    free(index);
}

/* ---- Searching ---- */

static void put(const struct answers *answers, size_t entry, int64_t neighbor, double distance)
{
    if (answers->neighbors)
        answers->neighbors[entry] = neighbor;
    if (answers->distances)
        answers->distances[entry] = distance;
}

static farout_status keep_batch(void *answers, const struct queries *finished, farout_error *error)
{
    (void)error;
    for (size_t i = 0; i < finished->count; i++) {
        size_t entry = (size_t)query_at(finished, i)->row * finished->k;
        for (size_t j = finished->k; j-- > 0; entry++)
            put(answers, entry, query_neighbors(finished, i)[j], query_heap(finished, i)[j]);
    }
    return FAROUT_OK;
}

static farout_status search(farout_index *index, struct table *queries, struct answers *answers,
                            farout_error *error)
{
    struct tables tables = {queries, index->table};
    size_t k = (size_t)index->job.neighbors->k;
    if (farout_table_input_rows(queries) != answers->rows)
        return FAROUT_FAIL(
            error, FAROUT_ERROR_USAGE, "%s has %" PRId64 " rows, but the arrays are for %" PRId64,
            farout_table_name(queries), farout_table_input_rows(queries), answers->rows);
    FAROUT_TRY(farout_tables_check(tables, (int64_t)k, error));
    for (size_t entry = 0; entry < (size_t)answers->rows * k; entry++)
        put(answers, entry, NO_ROW, NAN);
    struct search_stats stats = {0};
    struct nearest nearest = {.job = &index->job,
                              .tables = tables,
                              .k = k,
                              .with_rows = true,
                              .finished = keep_batch,
                              .context = answers,
                              .stats = &stats,
                              .preloaded = index->preloaded};
    return farout_nearest(&nearest, error);
}

static size_t useful_threads(const farout_index *index, int64_t rows)
{
    size_t all = index->job.threads;
    return index->preloaded ? clamp_size((size_t)rows / QUERIES_PER_THREAD, 1, all) : all;
}

farout_status farout_index_search(farout_index *index, const farout_input *queries, int64_t rows,
                                  int64_t *neighbors, double *distances, farout_error *error)
{
    if (!index || !queries)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "farout_index_search needs an index and queries");
    if (is_on_parents_gpu(index))
        return FAROUT_FAIL(error, FAROUT_ERROR_DEVICE,
                           "an index on %s cannot be searched in a forked child; make another",
                           index->preloaded->name);
    struct table *table = NULL;
    pthread_mutex_lock(&index->lock);
    farout_status status = start_threads(&index->job, useful_threads(index, rows), error);
    if (status == FAROUT_OK)
        status = farout_table_open_like(queries, &index->job, index->table, &table, error);
    if (status == FAROUT_OK)
        status = search(index, table, &(struct answers){rows, neighbors, distances}, error);
    farout_table_close(table);
    farout_run_stop_threads(&index->job);
    pthread_mutex_unlock(&index->lock);
    return status;
}
