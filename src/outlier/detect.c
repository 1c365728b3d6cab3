/* Turns the options into a question, has an algorithm answer it, and remarks on the answer. */
#include "outlier/discords/discords.h"
#include "outlier/duplicates.h"
#include "outlier/search.h"

#include <inttypes.h>

/* ceil(fraction * rows), for the decimal that the user wrote: 0.07 * 100 is 7.000000000000001. */
static int64_t share_of(double fraction, int64_t rows)
{
    double product = fraction * (double)rows;
    return (int64_t)ceil(product * (1 - 2 * DBL_EPSILON));
}

static bool by_score(const farout_options *options)
{
    return options->selection == SELECT_RADIUS || options->selection == SELECT_MIN_SCORE;
}

/* The most rows to report. */
static int64_t wanted_rows(const farout_options *options, int64_t rows)
{
    if (by_score(options))
        return rows;
    int64_t n =
        options->selection == SELECT_FRACTION ? share_of(options->fraction, rows) : options->n;
    return n < rows ? n : rows;
}

static farout_status remark(const struct question *question, int64_t wanted, farout_error *error)
{
    struct monitor *monitor = question->job->monitor;
    int64_t found = farout_ranking_count(question->ranking);
    if (found > wanted) {
        struct scored_row cut[2];
        FAROUT_TRY(farout_ranking_read(question->ranking, wanted - 1, 2, cut, error));
        if (cut[0].score == cut[1].score)
            farout_monitor_notice(monitor,
                                  "row %" PRId64
                                  " ties with the last outlier reported, row %" PRId64
                                  "; of rows with equal scores the lowest come first",
                                  cut[1].row, cut[0].row);
    }
    if (question->goal.foreign || question->job->options->window)
        return FAROUT_OK;
    return farout_duplicates_remark(question->job, question->table, question->goal.k, error);
}

const char *farout_other_schedule(const farout_options *options)
{
    return options->window                                  ? "--window"
           : options->tuning.algorithm != ALGORITHM_DEFAULT ? "--algorithm"
           : options->tuning.estimator != ESTIMATOR_NONE    ? "--estimate"
                                                            : NULL;
}

/* To the default search, an estimate is a hint. */
static farout_status search_by_default(struct question question, farout_error *error)
{
    double estimate = NAN;
    if (question_is_top_n(&question))
        FAROUT_TRY(farout_estimate(&question, &estimate, error));
    if (!isnan(estimate))
        question.hint = &estimate;
    return farout_search_default(&question, error);
}

static farout_status search(const struct question *question, farout_error *error)
{
    const farout_options *options = question->job->options;
    bool on_gpu = options->device != DEVICE_AUTO && options->device != DEVICE_CPU;
    if (options->window)
        return farout_search_discords(question, error);
    if (options->tuning.algorithm == ALGORITHM_BRUTE && !on_gpu)
        return farout_search_brute(question, error);
    if (options->tuning.algorithm != ALGORITHM_DEFAULT)
        return farout_search_published(question, error);
    return question->goal.foreign ? farout_search_against(question, error)
                                  : search_by_default(*question, error);
}

farout_status farout_detect_tables(struct job *job, struct tables tables, struct ranking **ranking,
                                   struct search_stats *stats, farout_error *error)
{
    const farout_options *options = job->options;
    FAROUT_TRY(farout_tables_check(tables, options->k, error));
    int64_t rows = farout_table_shape(tables.queries).rows, wanted = wanted_rows(options, rows);
    struct question question = {
        .job = job,
        .table = tables.reference,
        .queries = tables.queries,
        .shape = farout_table_shape(tables.reference),
        .goal = {.k = (size_t)options->k,
                 .score = options->score,
                 .threshold = threshold_above(by_score(options) ? options->min_score : -INFINITY),
                 .foreign = tables_differ(tables)},
        .keep = wanted + (wanted < rows), /* one more shows whether the cut is in a tie */
        .hint = isnan(options->threshold_hint) ? NULL : &options->threshold_hint,
        .stats = stats};
    size_t bytes = farout_budget_available(job->budget) / 16;
    FAROUT_TRY(farout_comm_size(options->comm, REDUCE_MIN, &bytes, error));
    FAROUT_TRY(farout_ranking_new(job, question.keep, bytes, ranking, error));
    question.ranking = *ranking;
    FAROUT_TRY(search(&question, error));
    FAROUT_TRY(farout_ranking_finish(*ranking, error));
    FAROUT_TRY(remark(&question, wanted, error));
    farout_ranking_truncate(*ranking, wanted);
    stats->spilled_bytes += farout_ranking_spilled_bytes(*ranking);
    return FAROUT_OK;
}
