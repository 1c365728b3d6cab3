/* Each device's filter gives a pair an interval, and this checks both ends against the float64
 * distance at the closest possible range.
 *
 * Lower end: a heap filled with the next float64 above a row's true k-th distance must still take
 * in that neighbour. Upper end: a screen at exactly the true distance must not count it. */
#include "check.h"
#include "job/options.h"
#include "metric/metric.h"
#include "search/block_loader.h"
#include "search/table_device.h"

enum { ROWS = 5000, MOST_K = 40 };

/* Instrumented kernels are some twenty times slower, and one screen takes them down every path. */
#ifdef __SANITIZE_ADDRESS__
enum { PROBES = 12, SCREENS = 1, ALL_INT8_TRIALS = false };
#else
enum { PROBES = 60, SCREENS = 6, ALL_INT8_TRIALS = true };
#endif

/* The last two are the int8 filter's worst cases. */
enum kind {
    NORMAL,
    HEAVY_TAILS,
    FAR_OFFSET,
    MIXED_SCALES,
    LATTICE,
    TWINS,
    EXTREME_ROWS,
    ROUNDED_APART,
    ROUNDED_TOGETHER
};

struct trial {
    enum kind kind;
    size_t columns, k;
    double scale;
    const char *metric;
};

/* The widths cover every size of tile. */
static const struct trial TRIALS[] = {
    {NORMAL, 30, 7, 1, "euclidean"},
    {NORMAL, 200, 1, 1e200, "euclidean"},
    {NORMAL, 2, MOST_K, 1e-310, "euclidean"},
    {HEAVY_TAILS, 3, 1, 1, "euclidean"},
    {HEAVY_TAILS, 45, MOST_K, 1e-30, "euclidean"},
    {FAR_OFFSET, 14, 1, 1, "euclidean"},
    {FAR_OFFSET, 80, 7, 1e-200, "euclidean"},
    {MIXED_SCALES, 30, MOST_K, 1, "euclidean"},
    {LATTICE, 1, MOST_K, 1, "euclidean"},
    {LATTICE, 62, 7, 1, "euclidean"},
    {TWINS, 123, 1, 1, "euclidean"},
    {TWINS, 3, 7, 1e200, "euclidean"},
    {EXTREME_ROWS, 30, 1, 1, "euclidean"},
    {EXTREME_ROWS, 3, MOST_K, 1e-30, "euclidean"},
    {ROUNDED_APART, 260, 7, 1, "euclidean"},
    {ROUNDED_TOGETHER, 260, 7, 1, "euclidean"},
    {HEAVY_TAILS, 14, 7, 1, "cosine"},
    {FAR_OFFSET, 5, 1, 1, "cosine"},
    {TWINS, 8, 1, 1, "correlation"},
    {NORMAL, 3, 7, 1, "angle"},
    {NORMAL, 33, 7, 1e200, "manhattan"},
    {EXTREME_ROWS, 3, 1, 1, "manhattan"},
    {HEAVY_TAILS, 17, MOST_K, 1, "chebyshev"},
    {LATTICE, 20, 7, 1, "hamming"},
    {NORMAL, 3, 7, 1e-200, "minkowski:1.5"},
    {MIXED_SCALES, 5, 1, 1, "minkowski:3"},
    {HEAVY_TAILS, 4, 7, 1, "minkowski:1e9"},
};

/* A trial's table. It is made once, for all the devices. */
struct fixture {
    const struct trial *trial;
    double *input;
    struct metric metric;
    double *values;     /* as the search sees them */
    double kth[PROBES]; /* the true k-th distances */
    bool int8;          /* the filter that is now being tried */
};

static struct fixture fixtures[COUNT_OF(TRIALS)];

static double uniform(uint64_t *state)
{
    return ((double)(random_bits((*state)++) >> 11) + 0.5) * 0x1p-53;
}

static double normal(uint64_t *state)
{
    double length = sqrt(-2 * log(uniform(state)));
    return length * cos(2 * M_PI * uniform(state));
}

/* Around a centre of 0, the first column makes the step 1. Every other value is all but half a step
 * from its code, and row 0 errs in the opposite direction to the rest, along the line that joins
 * them. Its neighbours are 64 steps away, where the tile's test has the least slack. */
static double worst_int8_value(size_t row, size_t column, double error)
{
    return column == 0 ? 127 : row == 0 ? -100 + error : -36 + (double)(row % 100) - error;
}

static double make_value(enum kind kind, size_t row, size_t column, uint64_t *state)
{
    double value = normal(state);
    uint64_t twin = 2 * (row / 2 * 1000 + column);
    switch (kind) {
    case HEAVY_TAILS:
        return value / normal(state);
    case FAR_OFFSET:
        return value + 1e9 * (double)(row % 3);
    case MIXED_SCALES:
        return value * pow(10, (double)(column % 5) * 3 - 6);
    case LATTICE:
        return round(value);
    case TWINS:
        return normal(&twin) + 1e-9 * value;
    case EXTREME_ROWS:
        return row % (ROWS / PROBES) ? value : value * pow(10, (double)(row % 13));
    case ROUNDED_APART:
        return worst_int8_value(row, column, 0.499);
    case ROUNDED_TOGETHER:
        return worst_int8_value(row, column, -0.499);
    default:
        return value;
    }
}

static int64_t probe_row(size_t probe)
{
    return (int64_t)(probe * (ROWS / PROBES));
}

static double true_kth(const struct fixture *fixture, size_t probe)
{
    size_t columns = fixture->trial->columns, k = fixture->trial->k;
    double heap[MOST_K];
    for (size_t i = 0; i < MOST_K; i++)
        heap[i] = INFINITY;
    const double *query = fixture->values + (size_t)probe_row(probe) * columns;
    for (size_t row = 0; row < ROWS; row++)
        if ((int64_t)row != probe_row(probe))
            heap_offer(heap, NULL, k,
                       metric_distance(fixture->metric, query, fixture->values + row * columns,
                                       FAROUT_FLOAT64, columns),
                       0);
    return heap[0];
}

/* Every `step`-th row is a query. Those that are no probes already need no more rows, but with them
 * the CPU joins cells with cells, and a GPU finds its axes. */
static void check_lower_ends(const struct fixture *fixture, struct device *device,
                             struct queries *queries, size_t step, double looseness)
{
    farout_error error;
    size_t k = queries->k, columns = fixture->trial->columns;
    queries->count = divide_up(ROWS, step);
    for (size_t i = 0; i < queries->count; i++) {
        memcpy(query_values(queries, i), fixture->values + i * step * columns,
               columns * sizeof(double));
        query_start(queries, i, (int64_t)(i * step));
        query_restart(queries, i, 0);
    }
    for (size_t i = 0; i < PROBES; i++)
        query_restart(queries, (size_t)probe_row(i) / step,
                      nextafter(looseness * fixture->kth[i], INFINITY));
    struct goal goal = {k, SCORE_KTH, .threshold = threshold_above(-INFINITY)};
    CHECK_OK(device->ops->tighten(device, queries, &goal, ALL_ROWS, &error), error);
    for (size_t i = 0; i < PROBES; i++)
        CHECK_THAT(query_at(queries, (size_t)probe_row(i) / step)->score == fixture->kth[i],
                   "trial %td on %s: probe %zu lost a neighbour", fixture->trial - TRIALS,
                   device->name, i);
}

static void check_lower_ends_in_bulk(const struct fixture *fixture, struct job *job,
                                     struct table *table, struct queries *queries)
{
    farout_error error;
    struct device *device;
    struct block_loader *loader;
    CHECK_OK(farout_table_device_open(job, table, queries, ROWS, &device, &error), error);
    CHECK_OK(farout_loader_new(table, device, &loader, &error), error);
    CHECK_OK(farout_loader_load(loader, farout_loader_block(loader, 0), NULL, &error), error);
    check_lower_ends(fixture, device, queries, 1, 1);
    check_lower_ends(fixture, device, queries, 1, 1e9); /* a bound falls far within one cell */
    farout_loader_free(loader);
    device->ops->close(device);
}

/* Where the int8 filter does not suit the rows, a screen computes many distances. */
static size_t screens_of(bool int8)
{
    return int8 ? 1 : SCREENS;
}

static size_t check_upper_ends(const struct fixture *fixture, struct block_loader *loader,
                               struct device *device, struct queries *queries)
{
    farout_error error;
    size_t k = queries->k, cleared = 0;
    for (size_t probe = 0; probe < PROBES; probe += PROBES / screens_of(fixture->int8)) {
        struct goal goal = {k, SCORE_KTH, .threshold = {fixture->kth[probe], INT64_MAX}};
        CHECK_OK(farout_loader_load(loader, farout_loader_block(loader, 0), NULL, &error), error);
        CHECK_OK(device->ops->screen(device, &goal, &error), error);
        queries->count = device->suspects;
        CHECK_OK(device->ops->fetch(device, device->suspects, 0, queries, &error), error);
        bool suspected = false;
        for (size_t i = 0; i < queries->count; i++)
            suspected |= query_at(queries, i)->row == probe_row(probe);
        CHECK_THAT(suspected, "trial %td on %s: probe %zu was cleared at its own distance",
                   fixture->trial - TRIALS, device->name, probe);
        cleared += ROWS - device->suspects;
    }
    return cleared;
}

static void find_truth(struct fixture *fixture, struct table *table, struct metric metric)
{
    farout_error error;
    static int64_t rows[ROWS];
    struct table_shape shape = farout_table_shape(table);
    fixture->metric = metric;
    fixture->values = malloc(ROWS * shape.columns * sizeof *fixture->values);
    CHECK(fixture->values && shape.type == FAROUT_FLOAT64);
    CHECK_OK(farout_table_read(table, 0, 0, ROWS, fixture->values, rows, &error), error);
    for (size_t probe = 0; probe < PROBES; probe++)
        fixture->kth[probe] = true_kth(fixture, probe);
}

/* Returns how many rows the screens cleared. */
static size_t check_device(struct fixture *fixture, const char *name)
{
    farout_error error;
    farout_options *options;
    farout_input *input;
    struct job job;
    struct table *table;
    struct device *device;
    struct block_loader *loader;
    CHECK_OK(farout_options_new(&options, &error), error);
    CHECK_OK(farout_options_set(options, "threads", "2", &error), error);
    CHECK_OK(farout_options_set(options, "device", name, &error), error);
    CHECK_OK(farout_options_set(options, "metric", fixture->trial->metric, &error), error);
    CHECK_OK(farout_input_array(fixture->input, FAROUT_FLOAT64, ROWS,
                                (int64_t)fixture->trial->columns, &input, &error),
             error);
    CHECK_OK(farout_job_start(&job, options, &error), error);
    CHECK_OK(farout_table_open(input, &job, &table, &error), error);
    struct table_shape shape = farout_table_shape(table);
    struct queries queries = {.columns = fixture->trial->columns, .k = fixture->trial->k};
    static const double ORIGIN[260];
    CHECK_OK(fixture->int8 && fixture->trial->kind >= ROUNDED_APART
                 ? farout_device_open_profiled(
                       &job, &shape, (struct row_profile){.suits_int8 = true, .frame = {ORIGIN, 1}},
                       &queries, 0, &device, &error)
                 : farout_table_device_open(&job, table, &queries, 0, &device, &error),
             error);
    CHECK(fixture->int8 == (strstr(device->name, "int8") != NULL));
    CHECK_OK(farout_loader_new(table, device, &loader, &error), error);
    queries.records = calloc(ROWS, query_bytes(&queries));
    CHECK(queries.records);

    if (!fixture->values)
        find_truth(fixture, table, options->metric);
    size_t cleared = check_upper_ends(fixture, loader, device, &queries);
    check_lower_ends(fixture, device, &queries, ROWS / PROBES, 1);
    farout_loader_free(loader);
    device->ops->close(device);
    if (!fixture->int8)
        check_lower_ends_in_bulk(fixture, &job, table, &queries);

    free(queries.records);
    farout_table_close(table);
    farout_job_end(&job);
    farout_input_free(input);
    farout_options_free(options);
    return cleared;
}

static bool is_tried(const struct trial *trial, bool int8)
{
    bool quadratic = strstr("euclidean cosine correlation angle", trial->metric);
    if (int8 && !ALL_INT8_TRIALS)
        return trial->kind == ROUNDED_APART;
    /* Those rows would all go to float64, at the pace of subnormal numbers. */
    bool slow = trial->scale < DBL_MIN;
    /* The error bounds are the same for every kernel, so a named one gets only the wide rows. */
    bool wanted = !getenv("FAROUT_ISA") || trial->columns >= 200;
    return int8 ? quadratic && !slow && wanted : trial->kind < ROUNDED_APART;
}

static struct fixture *fixture_for(const struct trial *trial)
{
    struct fixture *fixture = &fixtures[trial - TRIALS];
    if (fixture->trial)
        return fixture;
    size_t columns = trial->columns;
    double *input = malloc(ROWS * columns * sizeof *input);
    CHECK(input);
    uint64_t state = (uint64_t)(trial - TRIALS) << 40;
    for (size_t i = 0; i < ROWS * columns; i++)
        input[i] = trial->scale * make_value(trial->kind, i / columns, i % columns, &state);
    *fixture = (struct fixture){.trial = trial, .input = input};
    return fixture;
}

static void check_tables(const char *device, bool int8)
{
    size_t cleared = 0, trials = 0;
    setenv("FAROUT_FILTER", int8 ? "int8" : "cells", 1);
    for (const struct trial *trial = TRIALS; trial < TRIALS + COUNT_OF(TRIALS); trial++) {
        if (!is_tried(trial, int8))
            continue;
        trials++;
        struct fixture *fixture = fixture_for(trial);
        fixture->int8 = int8;
        cleared += check_device(fixture, device);
    }
    /* An upper end of infinity would pass too. */
    CHECK_THAT(cleared > trials * screens_of(int8) * ROWS / 8, "%s cleared only %zu", device,
               cleared);
    printf("checked %s%s\n", device, int8 ? ", int8" : "");
}

static void check_listed(void *context, const char *name, int usable, const char *description)
{
    (void)context;
    static const char *const KERNELS[] = {"scalar", "avx2", "avx512", "neon"};
    const char *only = getenv("FAROUT_TEST_DEVICE");
    if (!usable)
        return;
    bool wanted = !only || strstr(name, only);
    if (wanted && strcmp(name, "cpu") != 0)
        check_tables(name, false);
    if (wanted && strncmp(name, "opencl", strlen("opencl")) != 0)
        check_tables(name, true); /* on the CPU with its best kernels, which may be AMX's */
    for (size_t i = 0; strcmp(name, "cpu") == 0 && i < COUNT_OF(KERNELS); i++)
        if (strstr(description, KERNELS[i]) && (wanted || strcmp(only, KERNELS[i]) == 0)) {
            setenv("FAROUT_ISA", KERNELS[i], 1);
            check_tables(name, false);
            check_tables(name, true);
            unsetenv("FAROUT_ISA");
        }
}

int main(void)
{
    farout_devices(check_listed, NULL);
    return 0;
}
