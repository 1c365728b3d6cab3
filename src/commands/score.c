/* farout_score: the score of every row. */
#include "commands/row_values.h"
#include "commands/stats.h"
#include "neighbors/scores.h"

static const struct field fields[] = {{"row", FIELD_INTEGER}, {"score", FIELD_REAL}};

static farout_status search(struct run *run, farout_error *error)
{
    struct sorter **scores = run->result->content;
    bool lof = run->options.neighbors.score == SCORE_LOF;
    FAROUT_TRY((lof ? farout_scores_lof : farout_scores_find)(run->job, run->tables, scores,
                                                              &run->stats.search, error));
    run->result->count = farout_sorter_count(*scores);
    return FAROUT_OK;
}

static void clear(void *content)
{
    farout_sorter_free(*(struct sorter **)content);
}

static farout_status read_rows(const void *content, int64_t first, size_t count, union datum *data,
                               farout_error *error)
{
    return read_row_values(*(struct sorter *const *)content, first, count, data, error);
}

static const struct command command = {
    .kind = {"farout_score", fields, COUNT_OF(fields), .content_size = sizeof(struct sorter *),
             .clear = clear, .read = read_rows},
    .scales = true,
    .lowers_k = true,
    .search = search,
    .add_stats = farout_stats_k,
};

farout_status farout_score(const farout_input *input, const farout_options *options,
                           farout_result **result, farout_error *error)
{
    return farout_run(&command, NULL, input, options, result, error);
}
