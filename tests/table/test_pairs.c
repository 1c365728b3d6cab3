/* The rows that a table gives for each metric, alone and when it is opened like another. */
#include "check.h"
#include "job/options.h"
#include "metric/metric.h"
#include "table/table.h"

enum { MOST_VALUES = 256 };

struct rows {
    struct table_shape shape;
    double values[MOST_VALUES];
    int64_t numbers[MOST_VALUES];
};

struct outcome {
    struct metric metric;
    struct rows reference, queries;
    farout_status status;
    farout_error error;
};

struct array {
    const double *values;
    int64_t rows, columns;
};

#define ARRAY(columns, ...)                                                                        \
    ((struct array){(const double[]){__VA_ARGS__},                                                 \
                    (int64_t)(sizeof(double[]){__VA_ARGS__} / sizeof(double) / (columns)),         \
                    columns})
#define SETTINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

static farout_input *input_of(struct array array)
{
    farout_input *input;
    farout_error error;
    CHECK_OK(
        farout_input_array(array.values, FAROUT_FLOAT64, array.rows, array.columns, &input, &error),
        error);
    return input;
}

static farout_status read_all(struct table *table, struct rows *rows, farout_error *error)
{
    rows->shape = farout_table_shape(table);
    size_t count = (size_t)rows->shape.positions;
    CHECK(rows->shape.type == FAROUT_FLOAT64 && count * rows->shape.columns <= MOST_VALUES);
    return farout_table_read(table, 0, 0, count, rows->values, rows->numbers, error);
}

/* `settings` are keys and values in turn. */
static struct outcome open_both(struct array reference, struct array queries,
                                const char *const *settings)
{
    struct outcome outcome = {0};
    farout_error *error = &outcome.error;
    farout_options *options;
    CHECK_OK(farout_options_new(&options, error), *error);
    for (; *settings; settings += 2)
        CHECK_OK(farout_options_set(options, settings[0], settings[1], error), *error);
    outcome.metric = options->metric;

    struct job job;
    farout_input *first = input_of(reference), *second = input_of(queries);
    struct table *model = NULL, *like = NULL;
    CHECK_OK(farout_job_start(&job, options, error), *error);
    farout_status status = farout_table_open(first, &job, &model, error);
    if (status == FAROUT_OK)
        status = farout_table_open_like(second, &job, model, &like, error);
    if (status == FAROUT_OK)
        status = read_all(model, &outcome.reference, error);
    farout_table_close(model);
    if (status == FAROUT_OK)
        status = read_all(like, &outcome.queries, error);
    farout_table_close(like);
    CHECK(farout_budget_available(job.budget) == farout_budget_limit(job.budget));
    farout_job_end(&job);
    farout_input_free(first);
    farout_input_free(second);
    farout_options_free(options);
    outcome.status = status;
    return outcome;
}

static double distance(const struct outcome *outcome, size_t query, size_t row)
{
    size_t columns = outcome->reference.shape.columns;
    CHECK_OK(outcome->status, outcome->error);
    CHECK(outcome->queries.shape.columns == columns);
    return metric_distance(outcome->metric, outcome->queries.values + query * columns,
                           outcome->reference.values + row * columns, FAROUT_FLOAT64, columns);
}

static void check_refusal(const struct outcome *outcome, const char *cause)
{
    CHECK_THAT(outcome->status != FAROUT_OK && strstr(outcome->error.message, cause),
               "got \"%s\", expected \"%s\"", outcome->error.message, cause);
}

static void check_cleaning_is_borrowed(void)
{
    struct outcome got =
        open_both(ARRAY(2, 0, 5, 2, 5), ARRAY(2, 0, 105, 5, 5), SETTINGS("scale", "zscore"));
    CHECK(distance(&got, 0, 0) == 100 && distance(&got, 1, 1) == 3);

    got = open_both(ARRAY(2, 0, 1, 4, 3), ARRAY(2, NAN, 1), SETTINGS("missing", "mean"));
    CHECK(distance(&got, 0, 0) == 2);

    /* The reference loses its middle column, and the queries their first row. */
    got = open_both(ARRAY(3, 0, NAN, 0, 1, 2, 3), ARRAY(3, 1, 1, NAN, 3, NAN, 4),
                    SETTINGS("missing", "drop"));
    CHECK(distance(&got, 1, 0) == 5 && got.queries.numbers[0] == NO_ROW);
    CHECK(got.queries.shape.rows == 1);

    got = open_both(ARRAY(2, 0, 1), ARRAY(3, 0, 1, 2), SETTINGS("scale", "none"));
    check_refusal(&got, "has 3 columns, but the input has 2");
}

static void check_mismatches(void)
{
    struct array reference = ARRAY(3, 7, 1, 0, 8, 2, 0);
    struct array queries = ARRAY(3, 7, 2, 0, 9, 3, 0.5, 7, 1, 0);
    const struct {
        const char *metric;
        double one, both; /* one mismatch; two unseen categories and a difference of 0.5 */
    } cases[] = {
        {"euclidean", 1, 1.5}, {"manhattan", 1, 2.5}, {"chebyshev", 1, 1}, {"hamming", 1.0 / 3, 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome got = open_both(reference, queries,
                                       SETTINGS("categorical", "0,1", "metric", cases[i].metric));
        for (size_t row = 0; row < 2; row++)
            CHECK(distance(&got, 0, row) == cases[i].one &&
                  distance(&got, 1, row) == cases[i].both);
        CHECK(distance(&got, 2, 0) == 0);
    }
    for (const char *const *metric = SETTINGS("minkowski:3", "cosine"); *metric; metric++) {
        struct outcome got =
            open_both(reference, queries, SETTINGS("categorical", "1", "metric", *metric));
        check_refusal(&got, "column 1 is categorical, which needs --metric euclidean");
    }
}

static void check_unit_rows(void)
{
    struct array sizes =
        ARRAY(2, 3, 4, 3e200, 4e200, 3e-200, 4e-200, 0x3p1021, 0x4p1021, 0x3p-1074, 0x4p-1074);
    struct outcome got = open_both(sizes, ARRAY(2, 3, 4), SETTINGS("metric", "angle"));
    CHECK(distance(&got, 0, 0) == 0 && got.queries.values[0] == 0.6);
    for (size_t row = 1; row < 5; row++)
        CHECK(distance(&got, 0, row) < 1e-15);

    struct array shifts = ARRAY(3, 1e15, 1e15 + 1, 1e15 + 3, DBL_MAX, -DBL_MAX, 0);
    got = open_both(shifts, ARRAY(3, 0, 1, 3, -1, 1, 0), SETTINGS("metric", "correlation"));
    CHECK(distance(&got, 0, 0) == 0 && fabs(distance(&got, 1, 1) - 2) < 1e-15);

    got = open_both(ARRAY(2, 1, 2), ARRAY(2, 1, 1, 0, -0.0), SETTINGS("metric", "cosine"));
    check_refusal(&got, "row 1: its values are all 0");
    got = open_both(shifts, ARRAY(3, 0.1, 0.1, 0.1), SETTINGS("metric", "correlation"));
    check_refusal(&got, "row 0: its values are all equal");
}

int main(void)
{
    check_cleaning_is_borrowed();
    check_mismatches();
    check_unit_rows();
    return 0;
}
