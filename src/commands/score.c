/* farout_score: the score of every row. */
#include "commands/row_values.h"
#include "commands/shared.h"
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

static const struct emit_rules emit = {"all or unscored", .values = {"score"},
                                       .in_row_order = true};

const struct command farout_score_command = {
    .kind = {"farout_score", fields, COUNT_OF(fields), .content_size = sizeof(struct sorter *),
             .clear = clear_row_values, .read = read_row_values},
    .emit = &emit,
    .scales = true,
    .lowers_k = true,
    .takes_groups = true,
    .packs_tables = true,
    .search = search,
    .add_stats = farout_stats_k,
};

farout_status farout_score(const farout_input *input, const farout_options *options,
                           farout_result **result, farout_error *error)
{
    return farout_run(&farout_score_command, NULL, input, options, result, error);
}
