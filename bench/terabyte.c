/* The top 1,000 outliers of a generated table that no disk need hold:
 *
 *     bench-terabyte DEVICE ROWS [OPTION VALUE]...      (8.4e9 rows are a terabyte)
 *
 * A counter-based generator makes the rows, 30 float32 columns each, whenever the library's
 * callback asks for them: unequal populations on four-dimensional sheets, with heavy-tailed noise.
 * A few rows are planted far away, the last of them near the table's end. Before it prints a time,
 * the benchmark checks that they were found and, in a pass of its own that shares no code with the
 * search, that an even sample of the reported scores is right to the last bit. */
#include "base/numbers.h"
#include "job/job.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum {
    COLUMNS = 30,
    PADDED = 32,
    POPULATIONS = 16,
    SHEET = 4,
    K = 12,
    N = 1000,
    PLANTED = 8,
    CHECKED = 32,
    RUN = 2048, /* rows generated at a time for the check */
    RUNS_PER_TASK = 256
};

#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__)
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED
#endif

struct model {
    int64_t rows, planted[PLANTED];
    float centres[POPULATIONS][PADDED], sheets[POPULATIONS][SHEET][PADDED], noise[PADDED];
};

static void must(farout_status status, const farout_error *error)
{
    if (status == FAROUT_OK)
        return;
    fprintf(stderr, "bench-terabyte: %s\n", error->message);
    exit(EXIT_FAILURE);
}

/* The sum of the word's four bytes: nearly normal, with mean 0 and deviation 1. */
static inline float bell(uint32_t bits)
{
    uint32_t halves = (bits & 0x00ff00ff) + (bits >> 8 & 0x00ff00ff);
    return (float)((int32_t)((halves & 0xffff) + (halves >> 16)) - 510) * (1 / 147.8F);
}

static void make_model(struct model *model, int64_t rows)
{
    uint64_t counter = UINT64_C(1) << 62;
    model->rows = rows;
    for (size_t j = 0; j < PADDED; j++) {
        model->noise[j] = 0.03F + 0.22F * (float)(random_bits(counter++) >> 40) * 0x1p-24F;
        for (size_t p = 0; p < POPULATIONS; p++) {
            model->centres[p][j] = 0.8F * bell((uint32_t)random_bits(counter++));
            for (size_t s = 0; s < SHEET; s++)
                model->sheets[p][s][j] = 0.5F * bell((uint32_t)random_bits(counter++));
        }
    }
    for (int64_t i = 0; i < PLANTED; i++)
        model->planted[i] = rows / PLANTED * (i + 1) - 17;
}

VECTORISED static int generate(void *context, int64_t first, int64_t count, void *values)
{
    const struct model *model = context;
    float *out = values;
    for (int64_t row = first; row < first + count; row++, out += COLUMNS) {
        uint64_t key = random_bits(3 * (uint64_t)row);
        uint64_t latent[2] = {random_bits(3 * (uint64_t)row + 1),
                              random_bits(3 * (uint64_t)row + 2)};
        size_t population = (key & 15) * ((key >> 4 & 15) + 1) / 16;
        float root = 1 + 0.125F * bell((uint32_t)(key >> 8)), quality = root * root * root * root;
        float a = bell((uint32_t)latent[0]), b = bell((uint32_t)(latent[0] >> 32));
        float c = bell((uint32_t)latent[1]), d = bell((uint32_t)(latent[1] >> 32));
        const float(*sheet)[PADDED] = model->sheets[population];
        float point[PADDED];
        for (uint32_t j = 0; j < PADDED; j++) {
            uint32_t bits = ((uint32_t)key + j * 0x9e3779b9U) * 0x7feb352dU;
            bits = (bits ^ bits >> 15 ^ (uint32_t)(key >> 32)) * 0x846ca68bU;
            point[j] = model->centres[population][j] + a * sheet[0][j] + b * sheet[1][j] +
                       c * sheet[2][j] + d * sheet[3][j] +
                       quality * model->noise[j] * bell(bits ^ bits >> 16);
        }
        memcpy(out, point, COLUMNS * sizeof *out);
    }
    for (int64_t i = 0; i < PLANTED; i++)
        if (model->planted[i] >= first && model->planted[i] < first + count)
            ((float *)values)[(model->planted[i] - first) * COLUMNS + i] += 12;
    return 0;
}

/* For each checked row, how many others are nearer than its score, and how many no farther. */
struct check {
    struct model *model;
    size_t rows_checked; /* 0 to time the generator alone */
    int64_t rows[CHECKED];
    double scores[CHECKED];
    float columns[COLUMNS][CHECKED], limits[CHECKED];
    _Atomic int64_t nearer[CHECKED], no_farther[CHECKED];
};

static void count_exactly(struct check *check, size_t index, const float *row)
{
    double sum = 0;
    for (size_t j = 0; j < COLUMNS; j++) {
        double difference = (double)check->columns[j][index] - row[j];
        sum += difference * difference;
    }
    check->nearer[index] += sqrt(sum) < check->scores[index];
    check->no_farther[index] += sqrt(sum) <= check->scores[index];
}

VECTORISED static void check_run(struct check *check, int64_t first, int64_t count,
                                 const float *row)
{
    for (int64_t number = first; number < first + count; number++, row += COLUMNS) {
        float sums[CHECKED] = {0};
        for (size_t j = 0; j < COLUMNS; j++)
#pragma GCC unroll 1
            for (size_t i = 0; i < CHECKED; i++)
                sums[i] += (check->columns[j][i] - row[j]) * (check->columns[j][i] - row[j]);
        int close = 0;
        for (size_t i = 0; i < CHECKED; i++)
            close |= sums[i] <= check->limits[i];
        for (size_t i = 0; close && i < CHECKED; i++)
            if (sums[i] <= check->limits[i] && number != check->rows[i])
                count_exactly(check, i, row);
    }
}

static farout_status check_task(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    struct check *check = context;
    float values[RUN * COLUMNS];
    size_t end = min_size((task + 1) * RUN * RUNS_PER_TASK, (size_t)check->model->rows);
    for (size_t first = task * RUN * RUNS_PER_TASK; first < end; first += RUN) {
        int64_t count = (int64_t)min_size(RUN, end - first);
        generate(check->model, (int64_t)first, count, values);
        if (check->rows_checked > 0)
            check_run(check, (int64_t)first, count, values);
    }
    return FAROUT_OK;
}

/* Returns the seconds that it took. */
static double run_check(struct job *job, struct check *check, size_t rows)
{
    farout_error error;
    double start = farout_clock();
    must(farout_workers_run(job->workers, divide_up(rows, (size_t)RUN * RUNS_PER_TASK), check_task,
                            check, &error),
         &error);
    return farout_clock() - start;
}

static bool verify(struct job *job, struct model *model, const int64_t *rows, const double *scores)
{
    size_t found = 0;
    for (size_t i = 0; i < (size_t)N * PLANTED; i++)
        found += rows[i / PLANTED] == model->planted[i % PLANTED];
    printf("%zu of %d planted rows found; the last is row %" PRId64 "\n", found, PLANTED,
           model->planted[PLANTED - 1]);

    static struct check check;
    check.model = model;
    check.rows_checked = CHECKED;
    for (size_t i = 0; i < CHECKED; i++) {
        size_t rank = i * (N - 1) / (CHECKED - 1);
        float row[COLUMNS];
        generate(model, check.rows[i] = rows[rank], 1, row);
        for (size_t j = 0; j < COLUMNS; j++)
            check.columns[j][i] = row[j];
        check.scores[i] = scores[rank];
        check.limits[i] = (float)(scores[rank] * scores[rank] * 1.001);
    }
    run_check(job, &check, (size_t)model->rows);
    size_t right = 0;
    for (size_t i = 0; i < CHECKED; i++)
        right += check.nearer[i] < K && check.no_farther[i] >= K;
    printf("%zu of %d scores checked are exact\n", right, CHECKED);
    return found == PLANTED && right == CHECKED;
}

int main(int count, char **arguments)
{
    if (count < 3 || count % 2 == 0 || strtod(arguments[2], NULL) < 100 * N) {
        fputs("usage: bench-terabyte DEVICE ROWS [OPTION VALUE]...  (100,000 rows or more)\n",
              stderr);
        return 2;
    }
    static struct model model;
    make_model(&model, (int64_t)strtod(arguments[2], NULL));

    farout_error error;
    farout_options *options;
    farout_input *input;
    farout_result *result;
    must(farout_options_new(&options, &error), &error);
    must(farout_options_set(options, "k", "12", &error), &error);
    must(farout_options_set(options, "n", "1000", &error), &error);
    must(farout_options_set(options, "device", arguments[1], &error), &error);
    for (int i = 3; i < count; i += 2)
        must(farout_options_set(options, arguments[i], arguments[i + 1], &error), &error);
    must(farout_input_callback(generate, &model, FAROUT_FLOAT32, model.rows, COLUMNS, &input,
                               &error),
         &error);
    double start = farout_clock();
    must(farout_detect(input, options, &result, &error), &error);
    double seconds = farout_clock() - start;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);

    static int64_t rows[N];
    static double scores[N];
    struct job job;
    must(farout_result_read(result, 0, N, rows, scores, &error), &error);
    must(farout_job_start(&job, options, &error), &error);
    bool right = verify(&job, &model, rows, scores);
    if (right) {
        struct check idle = {.model = &model};
        size_t sample = min_size((size_t)model.rows, 200000000);
        double rate = (double)(sample * COLUMNS * sizeof(float)) / run_check(&job, &idle, sample);
        printf("%" PRId64 " generated rows: %.1f s, peak resident memory %.0f MB; the generator "
               "alone makes %.1f GB/s\n%s\n",
               model.rows, seconds, (double)usage.ru_maxrss * 1024e-6, rate * 1e-9,
               farout_result_stats(result));
    }
    farout_job_end(&job);
    farout_result_free(result);
    farout_input_free(input);
    farout_options_free(options);
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
