/* The rate of a device's fused tile: bench-tile DEVICE COLUMNS ROWS QUERIES
 *
 * It times the real search step, routing and transfers included, on generated uniform rows among
 * which no cell can be skipped, for queries that start from their true k-th distance. One of their
 * scores is first checked against the float64 routine. */
#include "metric/euclidean.h"
#include "search/block_loader.h"

#include <stdlib.h>

enum { K = 12, CHECK_PARTS = 256, REPEATS = 3 };

#define MUST(call)                                                                                 \
    if ((call) != FAROUT_OK)                                                                       \
    fail(error.message)

static void fail(const char *message)
{
    fprintf(stderr, "bench-tile: %s\n", message);
    exit(EXIT_FAILURE);
}

static int generate(void *context, int64_t first, int64_t count, void *values)
{
    size_t columns = *(const size_t *)context;
    for (size_t i = 0; i < (size_t)count * columns; i++)
        ((float *)values)[i] = (float)(random_bits((size_t)first * columns + i) >> 40) * 0x1p-24F;
    return 0;
}

/* How many rows are nearer to the first query than its score, and how many no farther. */
struct check {
    const struct queries *queries;
    size_t rows;
    _Atomic size_t nearer, no_farther;
};

static farout_status check_part(void *context, size_t part, size_t worker, farout_error *error)
{
    (void)worker;
    struct check *check = context;
    size_t columns = check->queries->columns, end = part_start(check->rows, CHECK_PARTS, part + 1);
    const struct query *query = query_at(check->queries, 0);
    float *row = malloc(columns * sizeof *row);
    if (!row)
        return FAROUT_FAIL_MEMORY(error);
    for (size_t number = part_start(check->rows, CHECK_PARTS, part); number < end; number++) {
        generate(&columns, (int64_t)number, 1, row);
        double distance = euclidean(query_values(check->queries, 0), row, FAROUT_FLOAT32, columns);
        if ((int64_t)number != query->row && distance <= query->score) {
            check->no_farther++;
            check->nearer += distance < query->score;
        }
    }
    free(row);
    return FAROUT_OK;
}

static void measure(struct device *device, const struct queries *queries, int64_t rows)
{
    farout_error error;
    struct goal goal = {K, SCORE_KTH, .threshold = threshold_above(-INFINITY)};
    MUST(device->ops->fetch(device, queries->count, 0, queries, &error));
    MUST(device->ops->tighten(device, queries, &goal, ALL_ROWS, &error));
    struct check check = {.queries = queries, .rows = (size_t)rows};
    MUST(farout_workers_run(device->job->workers, CHECK_PARTS, check_part, &check, &error));
    if (check.nearer >= K || check.no_farther < K)
        fail("a score is wrong");

    double best = 0;
    for (size_t repeat = 0; repeat < REPEATS; repeat++) {
        for (size_t i = 0; i < queries->count; i++)
            query_restart(queries, i, query_at(queries, i)->score);
        int64_t pairs = device->pairs;
        double start = farout_clock();
        MUST(device->ops->tighten(device, queries, &goal, ALL_ROWS, &error));
        best = fmax(best, (double)(device->pairs - pairs) / (farout_clock() - start));
    }
    printf("%s, %zu columns: %.4g pairs/s, %.4g multiply-adds/s\n", device->name, queries->columns,
           best, best * (double)queries->columns);
}

int main(int count, char **arguments)
{
    if (count != 5)
        fail("usage: bench-tile DEVICE COLUMNS ROWS QUERIES");
    size_t columns = (size_t)strtod(arguments[2], NULL);
    int64_t rows = (int64_t)strtod(arguments[3], NULL);
    struct queries queries = {NULL, (size_t)strtod(arguments[4], NULL), columns, K, false};
    if (rows <= K || queries.count < 1 || queries.count > (size_t)rows)
        fail("there must be more rows than k, and between 1 and that many queries");

    farout_error error;
    farout_options *options;
    farout_input *input;
    struct job job;
    struct table *table;
    struct device *device;
    struct block_loader *loader;
    MUST(farout_options_new(&options, &error));
    MUST(farout_options_set(options, "device", arguments[1], &error));
    MUST(farout_input_callback(generate, &columns, FAROUT_FLOAT32, rows, (int64_t)columns, &input,
                               &error));
    MUST(farout_job_start(&job, options, &error));
    MUST(FAROUT_ALLOCATE(job.budget, queries.records, queries.count * query_bytes(&queries),
                         &error));
    MUST(farout_table_open(input, &job, &table, &error));
    struct table_shape shape = farout_table_shape(table);
    MUST(farout_device_open(&job, &shape, &queries, (double)queries.count, &device, &error));
    MUST(farout_loader_new(table, device, &loader, &error));
    if (farout_loader_blocks(loader) > 1)
        fail("the rows do not fit on the device");
    MUST(farout_loader_load(loader, farout_loader_block(loader, 0), NULL, &error));
    measure(device, &queries, rows);

    farout_loader_free(loader);
    device->ops->close(device);
    farout_table_close(table);
    farout_release(queries.records);
    farout_job_end(&job);
    farout_input_free(input);
    farout_options_free(options);
    return 0;
}
