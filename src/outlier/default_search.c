/* The default search: sets up the device, runs the schedule that suits the table's size, and runs
 * it again more cautiously whenever a guessed threshold turns out too high. */
#include "outlier/search.h"

#define MOST_CANDIDATES ((size_t)1 << 22)
#define SAFETY_STEP 4

/* A guess is proved by finding enough rows that pass it. After a hint one row fewer will do: the
 * last row to keep matters only if it ties with the one before, and a hint lets every tie
 * through. */
static bool proved(const struct search *search)
{
    const struct outlier_request *request = search->request;
    return !ranks_before(search->goal.threshold, request->goal.threshold) ||
           farout_ranking_count(request->ranking) >= request->keep - search->attempt.hinted;
}

static void start_attempt(struct search *search)
{
    const struct outlier_request *request = search->request;
    search->goal = request->goal;
    if (search->attempt.hinted)
        search->goal.threshold = (struct scored_row){*request->hint, INT64_MAX};
    farout_search_clear(search, STAGE_FRESH);
}

static farout_status search_until_proved(struct search *search, farout_error *error)
{
    const struct outlier_request *request = search->request;
    struct search_view view = farout_search_view(search);
    search->attempt.hinted = request->keep < request->shape.rows && request->hint;
    search->attempt.safety_factor = 1;
    start_attempt(search);
    FAROUT_TRY(farout_saver_resume(request, &view, &search->candidates, &search->attempt,
                                   &search->saver, error));
    while (search->cursor.stage != STAGE_DONE) {
        FAROUT_TRY(farout_loader_blocks(search->loader) == 1
                       ? farout_search_in_core(search, error)
                       : farout_search_out_of_core(search, error));
        if (proved(search))
            return farout_saver_finish(search->saver, error);
        search->attempt.safety_factor *= search->attempt.hinted ? 1 : SAFETY_STEP;
        search->attempt.hinted = false;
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
    FAROUT_TRY(farout_search_open_blocks(search, error));
    return search_until_proved(search, error);
}

farout_status farout_search_default(const struct outlier_request *request, farout_error *error)
{
    struct search search = {.request = request};
    farout_status status = set_up_and_search(&search, error);
    farout_saver_free(search.saver);
    farout_loader_close(search.loader, search.device, request->stats);
    farout_partition_free(search.partition);
    request->stats->spilled_bytes += search.candidates.dispatcher.spilled_bytes;
    farout_ring_close(&search.ring);
    farout_candidates_close(&search.candidates);
    return status;
}
