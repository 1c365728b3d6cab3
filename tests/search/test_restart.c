/* Two threads act as ranks. What makes one start a search again must make both do so. */
#include "folder.h"
#include "job/options.h"
#include "search/tables.h"
#include "table/state.h"

#include <pthread.h>

enum { RANKS = 2, ROWS = 20000, GAP_ROW = 5001 };

/* ---- A transport ---- */

static pthread_barrier_t barrier;
static const void *offered[RANKS];
static _Thread_local size_t own_rank;

static void offer(const void *bytes)
{
    offered[own_rank] = bytes;
    pthread_barrier_wait(&barrier);
}

static void reduce(enum reduction reduction, int64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        offer(&values[i]);
        int64_t own = values[i], other = *(const int64_t *)offered[1 - own_rank];
        pthread_barrier_wait(&barrier);
        values[i] = reduction == REDUCE_SUM                      ? own + other
                    : (reduction == REDUCE_MIN) == (own < other) ? own
                                                                 : other;
    }
}

static void broadcast(size_t root, void *bytes, size_t size)
{
    offer(bytes);
    if (own_rank != root)
        memcpy(bytes, offered[root], size);
    pthread_barrier_wait(&barrier);
}

/* ---- Ranks ---- */

struct rank {
    size_t number, refusals;
    bool reads, breaks;

    struct table *table;
    size_t attempts, ceiling;
    bool scanned;
    farout_status status;
    farout_error error;
};

static farout_status attempt(void *context, farout_error *error)
{
    struct rank *rank = context;
    struct job *job = rank->table->job;
    if (rank->attempts++ < rank->refusals) {
        farout_budget_device_refused(job->budget, GIB >> (rank->attempts - 1));
        return FAROUT_FAIL(error, FAROUT_ERROR_DEVICE, "refused");
    }
    if (rank->breaks)
        return FAROUT_FAIL(error, FAROUT_ERROR_DEVICE, "broken");
    if (rank->reads)
        FAROUT_TRY(
            farout_table_read(rank->table, 0, GAP_ROW, 1, &(double){0}, &(int64_t){0}, error));
    return farout_comm_wait(job->comm, error);
}

static void *run(void *context)
{
    static const struct collectives transport = {reduce, broadcast, NULL};
    struct rank *rank = context;
    struct comm comm = {
        .transport = &transport, .rank = own_rank = rank->number, .ranks = RANKS, .host = "here"};
    farout_error error;
    farout_options *options;
    farout_input *input;
    struct job job;
    CHECK_OK(farout_options_new(&options, &error), error);
    options->comm = &comm;
    CHECK_OK(farout_input_files((const char *[]){"table.npy"}, 1, &input, &error), error);
    CHECK_OK(farout_job_start(&job, options, &error), error);
    CHECK_OK(farout_table_open(input, &job, &rank->table, &error), error);
    farout_status status = farout_tables_attempt((struct tables){rank->table, rank->table}, attempt,
                                                 rank, &rank->error);
    rank->status = farout_comm_conclude(&comm, status, &rank->error);
    rank->scanned = rank->table->scanned;
    rank->ceiling = farout_budget_device_ceiling(job.budget);
    farout_table_close(rank->table);
    farout_job_end(&job);
    farout_input_free(input);
    farout_options_free(options);
    return NULL;
}

static void check(struct rank first, struct rank second, size_t attempts, const char *failure)
{
    pthread_t thread;
    second.number = 1;
    CHECK(pthread_create(&thread, NULL, run, &second) == 0);
    run(&first);
    pthread_join(thread, NULL);
    const struct rank *ranks[] = {&first, &second};
    for (size_t i = 0; i < RANKS; i++) {
        const struct rank *rank = ranks[i];
        CHECK(rank->status == (failure ? FAROUT_ERROR_DEVICE : FAROUT_OK));
        if (failure)
            CHECK_TEXT(rank->error.message, failure);
        CHECK(rank->attempts == attempts);
        CHECK(rank->scanned == first.reads);
        CHECK(rank->ceiling == (rank->refusals ? GIB >> rank->refusals : SIZE_MAX));
    }
}

static void write_table(void)
{
    FILE *file = fopen("table.npy", "w");
    CHECK(file);
    char header[128];
    snprintf(header, sizeof header, "{'descr': '<f8', 'fortran_order': False, 'shape': (%d, 1)}",
             ROWS);
    fprintf(file, "\x93NUMPY%c%c%c%c%-117s\n", 1, 0, 118, 0, header);
    for (int row = 0; row < ROWS; row++)
        fwrite(&(double){row == GAP_ROW ? NAN : (double)row}, sizeof(double), 1, file);
    CHECK(fclose(file) == 0);
}

int main(void)
{
    char folder[] = FOLDER_PATTERN;
    folder_enter(folder);
    write_table();
    pthread_barrier_init(&barrier, NULL, RANKS);
    check((struct rank){0}, (struct rank){.refusals = 2}, 3, NULL);
    check((struct rank){.refusals = 1}, (struct rank){.refusals = 3}, 4, NULL);
    check((struct rank){.reads = true}, (struct rank){.refusals = 1}, 2, NULL);
    check((struct rank){.refusals = 1}, (struct rank){.breaks = true}, 1, "rank 1 on here: broken");
    folder_remove(folder);
    return 0;
}
