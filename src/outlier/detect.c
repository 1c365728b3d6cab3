/* Turns the options into a request, runs the chosen algorithm, and gives notices about the
 * result. */
#include "outlier/detect.h"

#include "job/settings/device.h"
#include "job/settings/neighbors.h"
#include "job/settings/outliers.h"
#include "job/settings/series.h"
#include "outlier/request.h"

#include <inttypes.h>

/* ceil(fraction * rows), for the decimal that the user wrote: 0.07 * 100 is 7.000000000000001. */
static int64_t fraction_of(double fraction, int64_t rows)
{
    double product = fraction * (double)rows;
    return (int64_t)ceil(product * (1 - 2 * DBL_EPSILON));
}

/* The most rows to report. */
static int64_t wanted_rows(const struct outlier_settings *settings, int64_t rows)
{
    if (selects_by_score(settings))
        return rows;
    int64_t n = settings->selection == SELECT_FRACTION ? fraction_of(settings->fraction, rows)
                                                       : settings->n;
    return n < rows ? n : rows;
}

static farout_status give_notices(const struct outlier_request *request, int64_t wanted,
                                  farout_error *error)
{
    struct monitor *monitor = request->job->monitor;
    int64_t found = farout_ranking_count(request->ranking);
    if (found > wanted) {
        struct scored_row cut[2];
        FAROUT_TRY(farout_ranking_read(request->ranking, wanted - 1, 2, cut, error));
        if (cut[0].score == cut[1].score)
            farout_monitor_notice(monitor,
                                  "row %" PRId64
                                  " ties with the last outlier reported, row %" PRId64
                                  "; of rows with equal scores the lowest come first",
                                  cut[1].row, cut[0].row);
    }
    if (request->goal.foreign || request->job->series->window || request->goal.score == SCORE_LOF)
        return FAROUT_OK;
    return farout_notice_duplicates(request, error);
}

/* The default search treats an estimate as a hint. */
static farout_status search_by_default(struct outlier_request request, farout_error *error)
{
    double estimate = NAN;
    if (request_is_top_n(&request))
        FAROUT_TRY(farout_estimate(&request, &estimate, error));
    if (!isnan(estimate))
        request.hint = &estimate;
    return farout_search_default(&request, error);
}

static farout_status rank_scores(const struct outlier_request *request, const struct sorter *scores,
                                 farout_error *error)
{
    struct goal goal = request->goal;
    struct row_value values[256];
    for (int64_t first = 0, total = farout_sorter_count(scores); first < total;
         first += COUNT_OF(values)) {
        size_t count = min_size((size_t)(total - first), COUNT_OF(values));
        FAROUT_TRY(farout_sorter_read(scores, first, count, values, error));
        for (const struct row_value *own = values; own < values + count; own++)
            if (goal_admits(&goal, own->value, own->row))
                FAROUT_TRY(farout_ranking_add(request->ranking,
                                              (struct scored_row){own->value, own->row}, error));
        farout_ranking_raise(request->ranking, &goal.threshold);
        FAROUT_TRY(farout_monitor_check(request->job->monitor, error));
    }
    return FAROUT_OK;
}

static farout_status search(const struct outlier_request *request, farout_error *error)
{
    const struct outlier_settings *settings = request->job->outliers;
    bool on_gpu = names_gpu(request->job->device);
    if (request->job->series->window)
        return farout_search_discords(request, error);
    if (settings->algorithm == ALGORITHM_BRUTE && !on_gpu)
        return farout_search_brute(request, error);
    if (settings->algorithm != ALGORITHM_DEFAULT)
        return farout_search_baseline(request, error);
    return request->goal.foreign ? farout_search_against(request, error)
                                 : search_by_default(*request, error);
}

farout_status farout_detect_tables(struct job *job, struct tables tables,
                                   const struct sorter *scores, struct ranking **ranking,
                                   struct search_stats *stats, farout_error *error)
{
    const struct neighbor_settings *settings = job->neighbors;
    FAROUT_TRY(farout_tables_check(tables, settings->k, error));
    int64_t rows = farout_table_shape(tables.queries).rows,
            wanted = wanted_rows(job->outliers, rows);
    struct outlier_request request = {
        .job = job,
        .table = tables.reference,
        .queries = tables.queries,
        .shape = farout_table_shape(tables.reference),
        .goal = {.k = (size_t)settings->k,
                 .score = settings->score,
                 .threshold = threshold_above(
                     selects_by_score(job->outliers) ? job->outliers->min_score : -INFINITY),
                 .foreign = tables_differ(tables)},
        .keep = wanted + (wanted < rows), /* one more shows whether the cut is in a tie */
        .hint = isnan(job->outliers->threshold_hint) ? NULL : &job->outliers->threshold_hint,
        .stats = stats};
    size_t bytes = farout_budget_available(job->budget) / 16;
    FAROUT_TRY(farout_comm_size(job->comm, REDUCE_MIN, &bytes, error));
    FAROUT_TRY(farout_ranking_new(job, request.keep, bytes, ranking, error));
    request.ranking = *ranking;
    FAROUT_TRY(scores ? rank_scores(&request, scores, error) : search(&request, error));
    FAROUT_TRY(farout_ranking_finish(*ranking, error));
    FAROUT_TRY(give_notices(&request, wanted, error));
    farout_ranking_truncate(*ranking, wanted);
    stats->spilled_bytes += farout_ranking_spilled_bytes(*ranking);
    return FAROUT_OK;
}
