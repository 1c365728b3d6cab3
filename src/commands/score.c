/* farout_score: the score of every row. */
#include "commands/row_values.h"
#include "commands/shared.h"
#include "neighbors/p_values.h"
#include "neighbors/scores.h"

static const struct field fields[] = {
    {"row", FIELD_INTEGER}, {"score", FIELD_REAL}, {"p", FIELD_REAL}};

struct scores {
    struct sorter *values;
    struct sorter *p_values; /* NULL unless they are asked for */
};

static farout_status search(struct run *run, farout_error *error)
{
    struct scores *scores = run->result->content;
    bool lof = run->options.neighbors.score == SCORE_LOF;
    FAROUT_TRY((lof ? farout_scores_lof : farout_scores_find)(
        run->job, run->tables, &scores->values, &run->stats.search, error));
    run->result->count = farout_sorter_count(scores->values);
    if (!run_gives_p_values(run))
        return FAROUT_OK;
    return farout_p_values_score(run->job, run->tables, scores->values, &scores->p_values,
                                 &run->stats.search, error);
}

static void clear(void *content)
{
    struct scores *scores = content;
    farout_sorter_free(scores->values);
    farout_sorter_free(scores->p_values);
}

static farout_status read_scores(const void *content, int64_t first, size_t count,
                                 union datum *data, farout_error *error)
{
    const struct scores *scores = content;
    if (!scores->p_values)
        return read_row_values(content, first, count, data, error);
    struct row_value entries[MOST_ENTRIES];
    FAROUT_TRY(farout_sorter_read(scores->values, first, count, entries, error));
    for (size_t i = 0; i < count; i++) {
        data[i * COUNT_OF(fields)].integer = entries[i].row;
        data[i * COUNT_OF(fields) + 1].real = entries[i].value;
    }
    return read_last_field(scores->p_values, first, count, COUNT_OF(fields), data, error);
}

static const struct emit_rules emit = {"all or unscored", .values = {"score", "p"},
                                       .in_row_order = true};

const struct command farout_score_command = {
    .kind = {"farout_score", fields, COUNT_OF(fields) - 1, .content_size = sizeof(struct scores),
             .clear = clear, .read = read_scores},
    .emit = &emit,
    .scales = true,
    .lowers_k = true,
    .check_options = farout_options_check_p_values,
    .takes_groups = true,
    .takes_p_values = true,
    .packs_tables = true,
    .search = search,
    .add_stats = farout_stats_k,
};

farout_status farout_score(const farout_input *input, const farout_options *options,
                           farout_result **result, farout_error *error)
{
    return farout_run(&farout_score_command, NULL, input, options, result, error);
}
