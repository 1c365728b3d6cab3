/* farout_score: presents the score of every row as a result. */
#include "base/numbers.h"
#include "commands/stats.h"
#include "job/settings/neighbors.h"
#include "neighbors/scores.h"

static const struct field fields[] = {{"row", FIELD_INTEGER}, {"score", FIELD_REAL}};

static farout_status answer(struct job *job, struct tables tables, void **content,
                            struct search_stats *stats, farout_error *error)
{
    struct sorter *scores = NULL;
    farout_status status = job->neighbors->score == SCORE_LOF
                               ? farout_scores_lof(job, tables, &scores, stats, error)
                               : farout_scores_find(job, tables, &scores, stats, error);
    *content = scores;
    return status;
}

static const struct result_kind scores = {
    .function = "farout_score",
    .scales = true,
    .ranks = true,
    .fields = fields,
    .width = COUNT_OF(fields),
    .answer = answer,
    .free = farout_values_free,
    .count = farout_values_count,
    .read = farout_values_read,
    .describe = farout_stats_k,
};

farout_status farout_score(const farout_input *input, const farout_options *options,
                           farout_result **result, farout_error *error)
{
    return farout_run(&scores, input, options, result, error);
}
