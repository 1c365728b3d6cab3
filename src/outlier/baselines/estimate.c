/* The two published estimates of the threshold, each the score of an outlier of a random sample.
 *
 * Diskaware's searches a small sample with the table's own n and k. Dolphin's scales n and k down
 * with the sample, which must therefore have at least one row in k. Either may come out too
 * high.
 *
 * The default search ranks the sample, where the thesis suggests Orca. A sample with fewer rows
 * than its n and k need gives no threshold. */
#include "job/settings/outliers.h"
#include "metric/euclidean.h"
#include "metric/order.h"
#include "outlier/request.h"

#include <string.h>

enum {
    SMALL_SAMPLE = 1000,
    LARGE_SAMPLE = 10000,
    LARGE_TABLE = 1000000,
    DOLPHIN_ESTIMATES = 5,
    STRETCH_BYTES = 128 * 1024,
    SKIPPED_BYTES = 4096 /* reading past this many costs about as much as another read */
};

struct sample {
    const struct outlier_request *request;
    size_t rows, k, rank;
    uint64_t seed;
    size_t row_bytes, stretch; /* a lane reads up to `stretch` positions to pick its rows from */
    char *values;
    int64_t *numbers;
    _Atomic int64_t positions_read;
};

static size_t member(const struct sample *sample, size_t index)
{
    return sample_member((size_t)sample->request->shape.positions, sample->rows, index,
                         sample->seed);
}

static farout_status read_sample(void *context, size_t first, const struct piece *piece,
                                 farout_error *error)
{
    struct sample *sample = context;
    size_t bytes = sample->row_bytes;
    char *values = sample->values + piece->lane * sample->stretch * bytes;
    int64_t *numbers = sample->numbers + piece->lane * sample->stretch;
    size_t start = 0, count = 0, end = member(sample, first + piece->count - 1) + 1;
    for (size_t i = 0; i < piece->count; i++) {
        size_t position = member(sample, first + i);
        if (position >= start + count) {
            start = position;
            count = min_size(sample->stretch, end - start);
            FAROUT_TRY(farout_table_read(sample->request->table, piece->lane, (int64_t)start, count,
                                         values, numbers, error));
            sample->positions_read += (int64_t)count;
        }
        memcpy((char *)piece->values + i * bytes, values + (position - start) * bytes, bytes);
        piece->rows[i] = numbers[position - start];
    }
    farout_monitor_advance(sample->request->job->monitor, (int64_t)piece->count);
    return FAROUT_OK;
}

static void plan(struct sample *sample, enum estimator estimator)
{
    const struct outlier_request *request = sample->request;
    const struct job *job = request->job;
    size_t positions = (size_t)request->shape.positions, k = request->goal.k;
    size_t available = farout_budget_available(job->budget);
    size_t usual = positions < LARGE_TABLE ? SMALL_SAMPLE : LARGE_SAMPLE;
    if (estimator == ESTIMATOR_DOLPHIN) /* the sample is to be searched in memory */
        usual = min_size(max_size(divide_up(positions, k), SMALL_SAMPLE),
                         available / (3 * sample->row_bytes + 64));
    sample->rows = clamp_size(tuning_size(job->outliers->tuning.sample_rows, usual), 1, positions);
    double fraction = estimator == ESTIMATOR_DOLPHIN ? (double)sample->rows / (double)positions : 1;
    sample->k = max_size((size_t)lround(fraction * (double)k), 1);
    sample->rank = (size_t)ceil(fraction * (double)(request->keep - 1));
    size_t stretch_bytes = min_size(STRETCH_BYTES, available / 16 / job->threads);
    bool sparse = positions / sample->rows * sample->row_bytes > SKIPPED_BYTES;
    sample->stretch = sparse ? 1 : stretch_bytes / (sample->row_bytes + sizeof(int64_t)) + 1;
}

/* Leaves the score at -1 if the sample has too few rows. */
static farout_status search_sample(struct sample *sample, struct ranking *ranking, double *score,
                                   farout_error *error)
{
    const struct outlier_request *whole = sample->request;
    struct search_stats stats = {0};
    struct outlier_request request = {.job = whole->job,
                                      .source = {.read = read_sample, .context = sample},
                                      .shape = whole->shape,
                                      .goal = whole->goal,
                                      .keep = (int64_t)sample->rank,
                                      .ranking = ranking,
                                      .stats = &stats};
    request.shape.positions = request.shape.rows = (int64_t)sample->rows;
    request.goal.k = sample->k;
    FAROUT_TRY(farout_search_default(&request, error));
    whole->stats->pairs += stats.pairs;
    whole->stats->peak_device_memory =
        max_size(whole->stats->peak_device_memory, stats.peak_device_memory);
    FAROUT_TRY(farout_ranking_finish(ranking, error));
    struct scored_row last = {-1, 0};
    if (farout_ranking_count(ranking) == request.keep)
        FAROUT_TRY(farout_ranking_read(ranking, request.keep - 1, 1, &last, error));
    double terms = whole->goal.score == SCORE_SUM ? (double)whole->goal.k / (double)sample->k : 1;
    *score = last.score * terms;
    return FAROUT_OK;
}

static farout_status take_median(struct sample *sample, struct scored_row *estimates, size_t count,
                                 double *threshold, farout_error *error)
{
    const struct job *job = sample->request->job;
    size_t lane_rows = job->threads * sample->stretch;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, sample->values, lane_rows * sample->row_bytes, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, sample->numbers, lane_rows, error));
    for (size_t i = 0; i < count; i++) {
        sample->seed = random_bits(tuning_seed(&job->outliers->tuning)) + i;
        estimates[i].row = (int64_t)i;
        struct ranking *ranking;
        farout_status status = farout_ranking_new(
            job, (int64_t)sample->rank, farout_budget_available(job->budget) / 16, &ranking, error);
        if (status == FAROUT_OK)
            status = search_sample(sample, ranking, &estimates[i].score, error);
        farout_ranking_free(ranking);
        FAROUT_TRY(status);
    }
    farout_order_select(estimates, count, count / 2);
    double median = estimates[count / 2].score;
    *threshold = median >= 0 && median < INFINITY ? median : NAN;
    return FAROUT_OK;
}

farout_status farout_estimate(const struct outlier_request *request, double *threshold,
                              farout_error *error)
{
    const struct tuning *tuning = &request->job->outliers->tuning;
    const struct table_shape *shape = &request->shape;
    enum estimator estimator = estimator_of(request->job->outliers);
    *threshold = NAN;
    if (estimator == ESTIMATOR_NONE)
        return FAROUT_OK;
    struct sample sample = {.request = request,
                            .row_bytes = shape->columns * type_bytes(shape->type)};
    plan(&sample, estimator);
    if (sample.rank > sample.rows || sample.k >= sample.rows)
        return FAROUT_OK;
    size_t count =
        tuning_size(tuning->estimates, estimator == ESTIMATOR_DOLPHIN ? DOLPHIN_ESTIMATES : 1);
    if (sample.rows == (size_t)shape->positions) /* they would all be the same */
        count = 1;
    struct scored_row *estimates;
    FAROUT_TRY(FAROUT_ALLOCATE(request->job->budget, estimates, count, error));
    farout_status status = take_median(&sample, estimates, count, threshold, error);
    farout_release(estimates);
    farout_release(sample.values);
    farout_release(sample.numbers);
    request->stats->passes += (double)sample.positions_read / (double)shape->positions;
    request->stats->estimated = !isnan(*threshold);
    request->stats->estimate = *threshold;
    return status;
}
