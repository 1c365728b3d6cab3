/* The search for the outliers among new rows, which have their neighbours in another table. The
 * best rows so far set a threshold, and most later ones fall below it in their nearest cells. */
#include "outlier/search.h"
#include "search/nearest.h"

#define LEAST_FIRST_BATCH ((size_t)256)

enum { POOLED_ROWS = 1024 };

struct contest {
    const struct question *question;
    struct scored_row threshold;
    struct search_saver *keeper;
};

static farout_status resume(void *context, const struct course *course, farout_error *error)
{
    struct contest *contest = context;
    course->goal->threshold = contest->threshold;
    FAROUT_TRY(farout_saver_resume(contest->question, course, NULL, &contest->keeper, error));
    contest->threshold = course->goal->threshold;
    return FAROUT_OK;
}

static farout_status meet(void *context, const struct course *course, farout_error *error)
{
    const struct contest *contest = context;
    return farout_saver_meet(contest->keeper, course, ALL_ROWS, error);
}

static farout_status finish(void *context, const struct course *course, farout_error *error)
{
    (void)course;
    const struct contest *contest = context;
    return farout_saver_finish(contest->keeper, error);
}

static const struct minder checkpointing = {resume, meet, finish};

static farout_status rank_batch(void *context, const struct queries *finished, farout_error *error)
{
    struct contest *contest = context;
    struct ranking *ranking = contest->question->ranking;
    FAROUT_TRY(farout_saver_rank(contest->keeper, finished, error));
    for (size_t i = 0; i < finished->count; i++) {
        const struct query *query = query_at(finished, i);
        FAROUT_TRY(
            farout_ranking_add(ranking, (struct scored_row){query->score, query->row}, error));
    }
    farout_ranking_raise(ranking, &contest->threshold);
    return FAROUT_OK;
}

static farout_status hold_contest(const struct question *question, farout_error *error)
{
    struct contest contest = {question, question->goal.threshold, NULL};
    bool rises = question->keep < farout_table_shape(question->queries).rows;
    struct nearest nearest = {
        .job = question->job,
        .tables = {question->queries, question->table},
        .k = question->goal.k,
        .score = question->goal.score,
        .finished = rank_batch,
        .context = &contest,
        .stats = question->stats,
        .minder = question->job->checkpoint ? &checkpointing : NULL,
        .threshold = &contest.threshold,
        .first_batch = rises ? max_size(2 * (size_t)question->keep, LEAST_FIRST_BATCH) : 0};
    farout_status status = farout_nearest(&nearest, error);
    farout_saver_free(contest.keeper);
    return status;
}

/* ---- Several ranks ---- */

static farout_status add_rows(void *ranking, const void *rows, size_t count, farout_error *error)
{
    for (size_t i = 0; i < count; i++)
        FAROUT_TRY(farout_ranking_add(ranking, ((const struct scored_row *)rows)[i], error));
    return FAROUT_OK;
}

static farout_status pool_rankings(struct comm *comm, struct ranking *own, struct ranking *all,
                                   farout_error *error)
{
    FAROUT_TRY(farout_ranking_finish(own, error));
    size_t total = (size_t)farout_ranking_count(own), most = total;
    FAROUT_TRY(farout_comm_size(comm, REDUCE_MAX, &most, error));
    for (size_t done = 0; done < most; done += POOLED_ROWS) {
        struct scored_row rows[POOLED_ROWS];
        size_t first = min_size(done, total), count = min_size(total - first, POOLED_ROWS);
        FAROUT_TRY(farout_ranking_read(own, (int64_t)first, count, rows, error));
        FAROUT_TRY(farout_comm_gather(comm, rows, count, sizeof *rows, add_rows, all, error));
    }
    return FAROUT_OK;
}

static farout_status hold_own_contest(void *context, farout_error *error)
{
    const struct question *own = context;
    farout_ranking_clear(own->ranking);
    return hold_contest(own, error);
}

/* Each rank has the whole reference, so it can rank its share of the new rows by itself, and start
 * that again by itself. */
farout_status farout_search_against(const struct question *question, farout_error *error)
{
    const struct job *job = question->job;
    if (!job->comm)
        return hold_contest(question, error);
    struct question own = *question;
    farout_status status = farout_ranking_new(
        job, own.keep, farout_budget_available(job->budget) / 16, &own.ranking, error);
    if (status == FAROUT_OK)
        status = farout_tables_attempt((struct tables){own.table, own.table}, hold_own_contest,
                                       &own, error);
    if (status == FAROUT_OK)
        status = pool_rankings(job->comm, own.ranking, question->ranking, error);
    farout_ranking_free(own.ranking);
    return status;
}
