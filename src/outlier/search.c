/* The default search: sets up the device, runs the schedule that suits the table's size, and runs
 * it again more cautiously whenever a guessed threshold turns out too high. */
#include "outlier/search.h"

#define MOST_CANDIDATES ((size_t)1 << 22)
#define SAFETY_STEP 4

void farout_search_start_phase(const struct search *search, const char *phase, size_t done)
{
    struct monitor *monitor = search->request->job->monitor;
    farout_monitor_phase(monitor, phase, "rows", search->request->shape.positions);
    if (done > 0)
        farout_monitor_advance(monitor, (int64_t)farout_loader_block(search->loader, done).first);
}

farout_status farout_search_totals(const struct search *search, struct block_totals *totals,
                                   farout_error *error)
{
    int64_t sums[] = {(int64_t)search->device->block_rows, (int64_t)search->device->suspects};
    FAROUT_TRY(farout_comm_reduce(search->ring.comm, REDUCE_SUM, sums, COUNT_OF(sums), error));
    *totals = (struct block_totals){(size_t)sums[0], (size_t)sums[1]};
    return FAROUT_OK;
}

farout_status farout_search_on_any_rank(const struct search *search, bool condition, bool *holds,
                                        farout_error *error)
{
    *holds = condition;
    return farout_comm_any(search->ring.comm, holds, error);
}

farout_status farout_search_fetch(struct search *search, size_t sample, size_t first,
                                  struct queries *added, farout_error *error)
{
    *added = farout_candidates_extend(&search->candidates, sample - first);
    return added->count == 0
               ? FAROUT_OK
               : search->device->ops->fetch(search->device, sample, first, added, error);
}

size_t farout_search_probe_rows(const struct search *search, double fraction)
{
    return max_size((size_t)(fraction * (double)search->device->block_rows), 4 * search->goal.k);
}

static struct search_view view_of(struct search *search)
{
    return (struct search_view){search->device,
                                search->loader,
                                &search->goal,
                                &search->candidates.live,
                                search->candidates.capacity,
                                &search->cursor,
                                &search->ring};
}

farout_status farout_search_compare(struct search *search, size_t reach, farout_error *error)
{
    struct search_view view = view_of(search);
    return farout_saver_compare(search->saver, &view, reach, error);
}

farout_status farout_rank_queries(struct ranking *ranking, const struct queries *finished,
                                  struct goal *goal, farout_error *error)
{
    for (size_t i = 0; i < finished->count; i++) {
        const struct query *query = query_at(finished, i);
        if (goal_admits(goal, query->score, query->row))
            FAROUT_TRY(
                farout_ranking_add(ranking, (struct scored_row){query->score, query->row}, error));
    }
    farout_ranking_raise(ranking, &goal->threshold);
    return FAROUT_OK;
}

static farout_status rank_rows(void *context, const void *rows, size_t count, farout_error *error)
{
    const struct search *search = context;
    FAROUT_TRY(farout_saver_log_ranked(search->saver, rows, count, error));
    for (size_t i = 0; i < count; i++)
        FAROUT_TRY(farout_ranking_add(search->request->ranking,
                                      ((const struct scored_row *)rows)[i], error));
    return FAROUT_OK;
}

farout_status farout_search_rank(struct search *search, const struct queries *finished,
                                 farout_error *error)
{
    struct scored_row *rows = search->candidates.keys;
    size_t count = 0;
    for (size_t i = 0; i < finished->count; i++) {
        const struct query *query = query_at(finished, i);
        if (goal_admits(&search->goal, query->score, query->row))
            rows[count++] = (struct scored_row){query->score, query->row};
    }
    FAROUT_TRY(
        farout_comm_gather(search->ring.comm, rows, count, sizeof *rows, rank_rows, search, error));
    farout_ranking_raise(search->request->ranking, &search->goal.threshold);
    return FAROUT_OK;
}

/* A guess is proved by finding enough rows that pass it. The last row to keep is wanted only in
 * case it ties with the one before, and a hint, being a plain score, lets every tie through. */
static bool proved(const struct search *search)
{
    const struct outlier_request *request = search->request;
    return !ranks_before(search->goal.threshold, request->goal.threshold) ||
           farout_ranking_count(request->ranking) >= request->keep - search->hinted;
}

static void start_attempt(struct search *search)
{
    const struct outlier_request *request = search->request;
    search->cursor = (struct search_cursor){0};
    search->goal = request->goal;
    if (search->hinted)
        search->goal.threshold = (struct scored_row){*request->hint, INT64_MAX};
    farout_ranking_clear(request->ranking);
    farout_saver_reset(search->saver);
}

static farout_status search_until_proved(struct search *search, farout_error *error)
{
    const struct outlier_request *request = search->request;
    struct search_view view = view_of(search);
    search->hinted = request->keep < request->shape.rows && request->hint;
    search->safety_factor = 1;
    start_attempt(search);
    FAROUT_TRY(farout_saver_resume(request, &view, search, &search->saver, error));
    while (search->cursor.stage != STAGE_DONE) {
        FAROUT_TRY(farout_loader_blocks(search->loader) == 1
                       ? farout_search_in_core(search, error)
                       : farout_search_out_of_core(search, error));
        if (proved(search))
            return farout_saver_finish(search->saver, error);
        search->safety_factor *= search->hinted ? 1 : SAFETY_STEP;
        search->hinted = false;
        request->stats->restarts++;
        start_attempt(search);
    }
    return FAROUT_OK;
}

static farout_status set_up_and_search(struct search *search, farout_error *error)
{
    const struct outlier_request *request = search->request;
    const struct table_shape *shape = &request->shape;
    struct job *job = request->job;
    size_t k = request->goal.k;
    FAROUT_TRY(farout_candidates_open(&search->candidates, job, shape->columns, k,
                                      min_size((size_t)shape->rows, MOST_CANDIDATES),
                                      farout_budget_available(job->budget) / 8, error));
    FAROUT_TRY(farout_ring_open(&search->ring, job, &search->candidates, error));
    /* How many rows pass a given score is unknown; suppose that they are rare. */
    bool by_score = request->goal.threshold.score > -INFINITY;
    double queries = by_score ? (double)shape->rows / 1000 : (double)request->keep;
    FAROUT_TRY(
        farout_device_open(job, shape, &search->candidates.live, queries, &search->device, error));
    FAROUT_TRY(request->table
                   ? farout_loader_new(request->table, search->device, &search->loader, error)
                   : farout_loader_new_from(request->source, (size_t)shape->positions,
                                            search->device, &search->loader, error));
    return search_until_proved(search, error);
}

farout_status farout_search_default(const struct outlier_request *request, farout_error *error)
{
    struct search search = {.request = request};
    farout_status status = set_up_and_search(&search, error);
    farout_saver_free(search.saver);
    farout_loader_retire(search.loader, search.device, request->stats);
    request->stats->spilled_bytes += search.candidates.spilled_bytes;
    farout_ring_close(&search.ring);
    farout_candidates_close(&search.candidates);
    return status;
}
