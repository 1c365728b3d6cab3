/* The radius within which nine rows in ten, of a fixed sample, have k neighbours.
 *
 * The widest gap among n random points on a curve grows as log n times the mean gap, so a radius
 * that only makes most rows core would cut a circle into arcs. Hence k grows as log n too. */
#include "clustering/mapper/epsilon.h"

#include "base/text/decimal.h"
#include "search/block_loader.h"
#include "search/order.h"

enum { SAMPLE_ROWS = 500 };

struct survey {
    struct reading *reading;
    struct queries sample;
    struct device *device;
    struct block_loader *feed;
};

/* A small table's clusters are small, so it gets no more than a tenth of its rows. */
static size_t neighbors_wanted(size_t rows, size_t min_points)
{
    size_t connecting = min_size(2 * (size_t)(ilogb((double)rows) + 1), rows / 10);
    return clamp_size(max_size(connecting, min_points - 1), 1, rows - 1);
}

static farout_status draw_sample(const struct survey *survey, const struct lens *lens,
                                 farout_error *error)
{
    const struct queries *sample = &survey->sample;
    size_t rows = (size_t)survey->reading->source.shape.rows, row = 0, kept = 0;
    for (size_t i = 0; i < sample->count; i++) {
        for (size_t wanted = sample_member(rows, sample->count, i, 0); kept <= wanted; row++)
            kept += !isnan(lens->values[row]);
        FAROUT_TRY(farout_reading_row(survey->reading, row - 1, query_values(sample, i), error));
        query_start(sample, i, (int64_t)row - 1);
    }
    return FAROUT_OK;
}

static farout_status find_neighbors(struct survey *survey, farout_error *error)
{
    struct job *job = survey->reading->job;
    const struct row_reader *source = &survey->reading->source;
    struct goal goal = {
        .k = survey->sample.k, .score = SCORE_KTH, .threshold = threshold_above(-INFINITY)};
    FAROUT_TRY(farout_device_open(job, &source->shape, &survey->sample,
                                  (double)survey->sample.count, &survey->device, error));
    FAROUT_TRY(farout_loader_new(source->table, survey->device, &survey->feed, error));
    farout_monitor_phase(job->monitor, "choosing epsilon", "rows", source->shape.positions);
    for (size_t block = 0; block < farout_loader_blocks(survey->feed); block++) {
        FAROUT_TRY(farout_loader_load(survey->feed, farout_loader_block(survey->feed, block), NULL,
                                      error));
        FAROUT_TRY(
            survey->device->ops->tighten(survey->device, &survey->sample, &goal, ALL_ROWS, error));
    }
    return FAROUT_OK;
}

static farout_status measure(struct survey *survey, const struct lens *lens, double *epsilon,
                             farout_error *error)
{
    const struct queries *sample = &survey->sample;
    FAROUT_TRY(draw_sample(survey, lens, error));
    FAROUT_TRY(find_neighbors(survey, error));
    struct scored_row distances[SAMPLE_ROWS];
    for (size_t i = 0; i < sample->count; i++)
        distances[i] = (struct scored_row){query_heap(sample, i)[0], (int64_t)i};
    farout_order_sort(distances, sample->count);
    *epsilon = min_real(distances[sample->count / 10].score, DBL_MAX);

    char text[DECIMAL_SIZE];
    farout_monitor_notice(survey->reading->job->monitor,
                          "epsilon is %.*s, within which 9 rows in 10 have %zu neighbour%s; see "
                          "--epsilon",
                          (int)farout_decimal_real(*epsilon, text), text, sample->k,
                          sample->k == 1 ? "" : "s");
    return FAROUT_OK;
}

farout_status farout_epsilon_choose(struct reading *reading, const struct lens *lens,
                                    size_t min_points, double *epsilon, farout_error *error)
{
    size_t rows = (size_t)reading->source.shape.rows;
    *epsilon = 0;
    if (rows == 1)
        return FAROUT_OK;
    struct survey survey = {.reading = reading,
                            .sample = {.count = min_size(rows, SAMPLE_ROWS),
                                       .columns = reading->columns,
                                       .k = neighbors_wanted(rows, min_points)}};
    FAROUT_TRY(FAROUT_ALLOCATE(reading->job->budget, survey.sample.records,
                               survey.sample.count * query_bytes(&survey.sample), error));
    farout_status status = measure(&survey, lens, epsilon, error);
    farout_loader_retire(survey.feed, survey.device, reading->stats);
    farout_release(survey.sample.records);
    return status;
}
