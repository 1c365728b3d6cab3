/* The search for the outliers among new rows, which have their neighbours in another table. The
 * best rows so far set a threshold, and most later ones fall below it in their nearest cells. */
#include "outlier/search.h"
#include "search/nearest.h"

#define LEAST_FIRST_BATCH ((size_t)256)

struct contest {
    struct ranking *ranking;
    struct scored_row threshold;
};

static farout_status rank_batch(void *context, const struct queries *finished, farout_error *error)
{
    struct contest *contest = context;
    for (size_t i = 0; i < finished->count; i++) {
        const struct query *query = query_at(finished, i);
        FAROUT_TRY(farout_ranking_add(contest->ranking,
                                      (struct scored_row){query->score, query->row}, error));
    }
    farout_ranking_raise(contest->ranking, &contest->threshold);
    return FAROUT_OK;
}

farout_status farout_search_against(const struct question *question, farout_error *error)
{
    struct contest contest = {question->ranking, question->goal.threshold};
    bool rises = question->keep < farout_table_shape(question->queries).rows;
    struct nearest nearest = {
        .job = question->job,
        .tables = {question->queries, question->table},
        .k = question->goal.k,
        .score = question->goal.score,
        .finished = rank_batch,
        .context = &contest,
        .stats = question->stats,
        .threshold = &contest.threshold,
        .first_batch = rises ? max_size(2 * (size_t)question->keep, LEAST_FIRST_BATCH) : 0};
    return farout_nearest(&nearest, error);
}
