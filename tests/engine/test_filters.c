/* Each device's filter gives a pair an interval, and this checks both ends against the float64
 * distance at the closest possible range.
 *
 * Lower end: a heap filled with the next float64 above a row's true k-th distance must still take
 * in that neighbour. Upper end: a screen at exactly the true distance must not count it. */
#include "check.h"
#include "metric/euclidean.h"
#include "search/feed.h"

enum { ROWS = 5000, PROBES = 96, SCREENS = 6, MOST_K = 40 };

enum kind { NORMAL, HEAVY_TAILS, FAR_OFFSET, MIXED_SCALES, LATTICE, TWINS, WILD_ROWS, KINDS };

struct fixture {
    size_t columns;
    double *values;
    double (*nearest)[MOST_K]; /* of the probes, ascending */
    const char *label;
};

static double uniform(uint64_t *state)
{
    return ((double)(random_bits((*state)++) >> 11) + 0.5) * 0x1p-53;
}

static double normal(uint64_t *state)
{
    double length = sqrt(-2 * log(uniform(state)));
    return length * cos(2 * M_PI * uniform(state));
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
    case WILD_ROWS:
        return row % (ROWS / PROBES) ? value : value * pow(10, (double)(row % 13));
    default:
        return value;
    }
}

static int64_t probe_row(size_t probe)
{
    return (int64_t)(probe * (ROWS / PROBES));
}

static void find_nearest(const struct fixture *fixture, size_t probe)
{
    double heap[MOST_K];
    for (size_t i = 0; i < MOST_K; i++)
        heap[i] = INFINITY;
    const double *query = fixture->values + (size_t)probe_row(probe) * fixture->columns;
    for (size_t row = 0; row < ROWS; row++) {
        double distance = euclidean(query, fixture->values + row * fixture->columns, FAROUT_FLOAT64,
                                    fixture->columns);
        if ((int64_t)row != probe_row(probe) && distance < heap[0])
            heap_replace_top(heap, NULL, MOST_K, distance, 0);
    }
    heap_sort(heap, NULL, MOST_K);
    for (size_t i = 0; i < MOST_K; i++)
        fixture->nearest[probe][i] = heap[MOST_K - 1 - i];
}

static void check_lower_ends(const struct fixture *fixture, struct device *device,
                             struct queries *queries)
{
    farout_error error;
    size_t k = queries->k;
    queries->count = PROBES;
    for (size_t i = 0; i < PROBES; i++) {
        memcpy(query_values(queries, i), fixture->values + (size_t)probe_row(i) * fixture->columns,
               fixture->columns * sizeof(double));
        query_start(queries, i, probe_row(i));
        query_restart(queries, i, nextafter(fixture->nearest[i][k - 1], INFINITY));
    }
    struct goal goal = {k, SCORE_KTH, threshold_above(-INFINITY), false};
    CHECK_OK(device->ops->tighten(device, queries, &goal, ALL_ROWS, &error), error);
    for (size_t i = 0; i < PROBES; i++)
        CHECK_THAT(query_at(queries, i)->score == fixture->nearest[i][k - 1],
                   "%s on %s, k=%zu: probe %zu lost a neighbour", fixture->label, device->name, k,
                   i);
}

static size_t check_upper_ends(const struct fixture *fixture, struct feed *feed,
                               struct device *device, struct queries *queries)
{
    farout_error error;
    size_t k = queries->k, cleared = 0;
    for (size_t probe = 0; probe < PROBES; probe += PROBES / SCREENS) {
        struct goal goal = {k, SCORE_KTH, {fixture->nearest[probe][k - 1], INT64_MAX}, false};
        CHECK_OK(farout_feed_load(feed, farout_feed_block(feed, 0), NULL, &error), error);
        CHECK_OK(device->ops->screen(device, &goal, &error), error);
        queries->count = device->suspects;
        CHECK_OK(device->ops->fetch(device, device->suspects, 0, queries, &error), error);
        bool suspected = false;
        for (size_t i = 0; i < queries->count; i++)
            suspected |= query_at(queries, i)->row == probe_row(probe);
        CHECK_THAT(suspected, "%s on %s, k=%zu: probe %zu was cleared at its own distance",
                   fixture->label, device->name, k, probe);
        cleared += ROWS - device->suspects;
    }
    return cleared;
}

/* Returns how many rows the screens cleared. */
static size_t check_device(const struct fixture *fixture, const char *name, size_t k)
{
    farout_error error;
    farout_options *options;
    farout_input *input;
    struct job job;
    struct table *table;
    struct device *device;
    struct feed *feed;
    CHECK_OK(farout_options_new(&options, &error), error);
    CHECK_OK(farout_options_set(options, "device", name, &error), error);
    CHECK_OK(farout_input_array(fixture->values, FAROUT_FLOAT64, ROWS, (int64_t)fixture->columns,
                                &input, &error),
             error);
    CHECK_OK(farout_job_start(&job, options, &error), error);
    CHECK_OK(farout_table_open(input, &job, &table, &error), error);
    struct table_shape shape = farout_table_shape(table);
    struct queries queries = {.columns = fixture->columns, .k = k};
    CHECK_OK(farout_device_open(&job, &shape, &queries, 0, &device, &error), error);
    CHECK_OK(farout_feed_new(table, device, &feed, &error), error);
    queries.records = calloc(ROWS, query_bytes(&queries));
    CHECK(queries.records);

    size_t cleared = check_upper_ends(fixture, feed, device, &queries);
    check_lower_ends(fixture, device, &queries);

    free(queries.records);
    farout_feed_free(feed);
    device->ops->close(device);
    farout_table_close(table);
    farout_job_end(&job);
    farout_input_free(input);
    farout_options_free(options);
    return cleared;
}

static void check_tables(const char *device)
{
    static const size_t WIDTHS[] = {1, 3, 14, 30, 45, 62, 80, 123, 200}, KS[] = {1, 7, MOST_K};
    static const double SCALES[] = {1, 1e-30, 1e200, 1e-200, 1e-310};
    static double nearest[PROBES][MOST_K];
    size_t cleared = 0, trials = (size_t)3 * KINDS;
    for (size_t trial = 0; trial < trials; trial++) {
        char label[64];
        snprintf(label, sizeof label, "table %zu", trial);
        size_t columns = WIDTHS[trial % COUNT_OF(WIDTHS)];
        double scale = trial < KINDS ? 1 : SCALES[trial % COUNT_OF(SCALES)];
        if (scale < DBL_MIN) /* subnormal arithmetic is slow */
            columns = 2;
        struct fixture fixture = {columns, malloc(ROWS * columns * sizeof(double)), nearest, label};
        CHECK(fixture.values);
        uint64_t state = trial << 40;
        for (size_t i = 0; i < ROWS * columns; i++)
            fixture.values[i] = scale * make_value(trial % KINDS, i / columns, i % columns, &state);
        for (size_t probe = 0; probe < PROBES; probe++)
            find_nearest(&fixture, probe);
        cleared += check_device(&fixture, device, KS[trial / KINDS]);
        free(fixture.values);
    }
    /* An upper end of infinity would pass too. */
    CHECK_THAT(cleared > trials * SCREENS * ROWS / 8, "%s cleared only %zu", device, cleared);
}

static void check_listed(void *context, const char *name, int usable, const char *description)
{
    (void)context;
    static const char *const KERNELS[] = {"scalar", "avx2", "avx512"};
    const char *only = getenv("FAROUT_TEST_DEVICE");
    if (!usable || (only && !strstr(name, only)))
        return;
    if (strcmp(name, "cpu") != 0)
        check_tables(name);
    for (size_t i = 0; i < COUNT_OF(KERNELS); i++)
        if (strstr(description, KERNELS[i])) {
            setenv("FAROUT_ISA", KERNELS[i], 1);
            check_tables(name);
        }
    printf("checked %s: %s\n", name, description);
}

int main(void)
{
    farout_devices(check_listed, NULL);
    return 0;
}
