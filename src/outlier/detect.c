/* Turns the options into a question, has an algorithm answer it, and remarks on the answer. */
#include "outlier/duplicates.h"
#include "outlier/search.h"

#include <inttypes.h>

static farout_status check_size(const struct table *table, int64_t k, farout_error *error)
{
    int64_t rows = farout_table_shape(table).rows;
    if (rows == 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s has no rows", farout_table_name(table));
    if (k >= rows)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "k is %" PRId64 ", but %s has only %" PRId64
                           " usable row%s; k must be below the row count",
                           k, farout_table_name(table), rows, rows == 1 ? "" : "s");
    return FAROUT_OK;
}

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
    return farout_duplicates_remark(question->job, question->table, question->goal.k, error);
}

static farout_status answer(struct job *job, struct table *table, struct ranking **ranking,
                            struct detect_stats *stats, farout_error *error)
{
    const farout_options *options = job->options;
    FAROUT_TRY(check_size(table, options->k, error));
    struct table_shape shape = farout_table_shape(table);
    int64_t wanted = wanted_rows(options, shape.rows);
    struct question question = {
        .job = job,
        .table = table,
        .shape = shape,
        .goal = {.k = (size_t)options->k,
                 .score = options->score,
                 .threshold = threshold_above(by_score(options) ? options->min_score : -INFINITY)},
        .keep = wanted + (wanted < shape.rows), /* one more shows whether the cut is in a tie */
        .stats = stats};
    FAROUT_TRY(farout_ranking_new(job, question.keep, farout_budget_available(job->budget) / 16,
                                  ranking, error));
    question.ranking = *ranking;
    FAROUT_TRY(options->algorithm == ALGORITHM_BRUTE ? farout_search_brute(&question, error)
                                                     : farout_search_default(&question, error));
    FAROUT_TRY(farout_ranking_finish(*ranking, error));
    FAROUT_TRY(remark(&question, wanted, error));
    farout_ranking_truncate(*ranking, wanted);
    return FAROUT_OK;
}

farout_status farout_detect_table(struct job *job, struct table *table, struct ranking **ranking,
                                  struct detect_stats *stats, farout_error *error)
{
    *ranking = NULL;
    *stats = (struct detect_stats){0};
    for (;;) {
        farout_status status = answer(job, table, ranking, stats, error);
        if (status == FAROUT_OK)
            return FAROUT_OK;
        farout_ranking_free(*ranking);
        *ranking = NULL;
        if (status == FAROUT_CANCELLED || !farout_table_needs_revision(table))
            return status;
        FAROUT_TRY(farout_table_revise(table, error));
    }
}
