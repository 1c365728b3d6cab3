/* The search for the outliers among new rows, which have their neighbours in another table. The
 * best rows so far set a threshold, and most later ones fall below it in their nearest cells. */
#include "outlier/search_saver.h"
#include "search/nearest.h"

#define LEAST_FIRST_BATCH ((size_t)256)

enum { ROWS_AT_ONCE = 1024 };

struct against_search {
    const struct outlier_request *request;
    struct scored_row threshold; /* it rises as the ranking fills */
    struct search_saver *saver;
};

static farout_status resume(void *context, const struct search_view *view, farout_error *error)
{
    struct against_search *search = context;
    view->goal->threshold = search->threshold;
    FAROUT_TRY(farout_saver_resume(search->request, view, NULL, NULL, &search->saver, error));
    search->threshold = view->goal->threshold;
    return FAROUT_OK;
}

static farout_status compare(void *context, const struct search_view *view, farout_error *error)
{
    const struct against_search *search = context;
    return farout_saver_compare(search->saver, view, NULL, ALL_ROWS, error);
}

static farout_status finish(void *context, const struct search_view *view, farout_error *error)
{
    (void)view;
    const struct against_search *search = context;
    return farout_saver_finish(search->saver, error);
}

static const struct checkpoint_hooks checkpointing = {resume, compare, finish};

/* The search has dropped the queries that the goal does not admit. */
static farout_status rank_batch(void *context, const struct queries *finished, farout_error *error)
{
    struct against_search *search = context;
    for (size_t i = 0; i < finished->count;) {
        struct scored_row rows[ROWS_AT_ONCE];
        size_t count = 0;
        for (; i < finished->count && count < ROWS_AT_ONCE; i++)
            rows[count++] =
                (struct scored_row){query_at(finished, i)->score, query_at(finished, i)->row};
        FAROUT_TRY(farout_saver_log_ranked(search->saver, rows, count, error));
        FAROUT_TRY(farout_ranking_add_all(search->request->ranking, rows, count, error));
    }
    farout_ranking_raise(search->request->ranking, &search->threshold);
    return FAROUT_OK;
}

static farout_status search_locally(const struct outlier_request *request, farout_error *error)
{
    struct against_search search = {request, request->goal.threshold, NULL};
    bool rises = request_is_top_n(request);
    struct nearest nearest = {
        .job = request->job,
        .tables = {request->queries, request->table},
        .k = request->goal.k,
        .score = request->goal.score,
        .finished = rank_batch,
        .context = &search,
        .stats = request->stats,
        .hooks = request->job->checkpoint ? &checkpointing : NULL,
        .threshold = &search.threshold,
        .first_batch = rises ? max_size(2 * (size_t)request->keep, LEAST_FIRST_BATCH) : 0};
    farout_status status = farout_nearest(&nearest, error);
    farout_saver_free(search.saver);
    return status;
}

/* ---- Several ranks ---- */

static farout_status add_rows(void *ranking, const void *rows, size_t count, farout_error *error)
{
    return farout_ranking_add_all(ranking, rows, count, error);
}

static farout_status merge_rankings(struct comm *comm, struct ranking *own, struct ranking *all,
                                    farout_error *error)
{
    FAROUT_TRY(farout_ranking_finish(own, error));
    size_t total = (size_t)farout_ranking_count(own), most = total;
    FAROUT_TRY(farout_comm_size(comm, REDUCE_MAX, &most, error));
    for (size_t done = 0; done < most; done += ROWS_AT_ONCE) {
        struct scored_row rows[ROWS_AT_ONCE];
        size_t first = min_size(done, total), count = min_size(total - first, ROWS_AT_ONCE);
        FAROUT_TRY(farout_ranking_read(own, (int64_t)first, count, rows, error));
        FAROUT_TRY(farout_comm_gather(comm, rows, count, sizeof *rows, add_rows, all, error));
    }
    return FAROUT_OK;
}

static farout_status attempt_shard(void *context, farout_error *error)
{
    const struct outlier_request *own = context;
    farout_ranking_clear(own->ranking);
    return search_locally(own, error);
}

/* Each rank has the whole reference, so it ranks its shard of the new rows without the others, and
 * can also retry without them. */
farout_status farout_search_against(const struct outlier_request *request, farout_error *error)
{
    const struct job *job = request->job;
    if (!job->comm)
        return search_locally(request, error);
    struct outlier_request own = *request;
    farout_status status = farout_ranking_new(
        job, own.keep, farout_budget_available(job->budget) / 16, &own.ranking, error);
    if (status == FAROUT_OK)
        status = farout_tables_attempt((struct tables){own.table, own.table}, attempt_shard, &own,
                                       error);
    if (status == FAROUT_OK)
        status = merge_rankings(job->comm, own.ranking, request->ranking, error);
    farout_ranking_free(own.ranking);
    return status;
}
