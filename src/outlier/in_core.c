/* The schedule for a table that the device holds whole: guess a threshold, screen, and score the
 * suspects, the most promising first, so that the threshold is nearly final before most are due. */
#include "outlier/search.h"

#define LEAST_ROUND_ROWS ((size_t)64)

static farout_status score_candidates(struct search *search, farout_error *error)
{
    const struct outlier_request *request = search->request;
    struct candidates *candidates = &search->candidates;
    size_t round_rows = max_size((size_t)request->keep / 4, LEAST_ROUND_ROWS);
    size_t vacant = (size_t)(request->keep - farout_ranking_count(request->ranking));
    size_t ranks = comm_ranks(search->ring.comm);
    bool many = false, left;
    if (search->device->prefers_bulk)
        vacant = round_rows = candidates->capacity * ranks;
    else
        FAROUT_TRY(farout_search_on_any_rank(
            search, candidates->live.count > max_size(vacant, round_rows) / ranks, &many, error));
    if (many)
        FAROUT_TRY(farout_search_compare(
            search, farout_search_probe_rows(search, PARTIAL_PROBE_FRACTION), error));
    search->cursor.compared = SIZE_MAX;

    for (size_t count = max_size(vacant, round_rows);;
         count = round_rows, round_rows = min_size(2 * round_rows, candidates->capacity)) {
        FAROUT_TRY(farout_saver_save_if_due(search->saver, error));
        size_t before = candidates->live.count;
        farout_queries_drop(&candidates->live, 0, &search->goal);
        FAROUT_TRY(farout_search_on_any_rank(search, candidates->live.count > 0, &left, error));
        if (!left) {
            farout_monitor_advance(request->job->monitor, (int64_t)before);
            search->cursor.compared = 0;
            return FAROUT_OK;
        }
        struct queries best = farout_candidates_take_best(
            candidates, farout_saver_chunk(search->saver, divide_up(count, ranks)));
        FAROUT_TRY(farout_ring_tighten(&search->ring, search->device, &best, &search->goal,
                                       ALL_ROWS, error));
        FAROUT_TRY(farout_search_rank(search, &best, INT64_MAX, error));
        farout_monitor_advance(request->job->monitor, (int64_t)(before - candidates->live.count));
    }
}

/* A resumed search already has its threshold, so it does not guess again. */
static farout_status screen(struct search *search, farout_error *error)
{
    struct scored_row given = search->goal.threshold;
    if (search->cursor.stage == STAGE_SCORING)
        return given.score > -INFINITY
                   ? search->device->ops->screen(search->device, &search->goal, error)
                   : FAROUT_OK;
    FAROUT_TRY(
        farout_guess_and_screen(search, &search->goal, (double)search->request->keep, error));
    search->attempt.hinted = search->attempt.hinted && !ranks_before(search->goal.threshold, given);
    search->cursor.stage = STAGE_SCORING;
    return FAROUT_OK;
}

farout_status farout_search_in_core(struct search *search, farout_error *error)
{
    const struct outlier_request *request = search->request;
    struct monitor *monitor = request->job->monitor;
    farout_monitor_phase(monitor, "reading", "rows", request->shape.positions);
    FAROUT_TRY(
        farout_loader_load(search->loader, farout_loader_block(search->loader, 0), NULL, error));

    farout_monitor_phase(monitor, "screening", "rows", 0);
    FAROUT_TRY(screen(search, error));

    size_t suspects = search->device->suspects;
    request->stats->candidates += (int64_t)suspects;
    farout_monitor_phase(monitor, "scoring candidates", "rows", (int64_t)suspects);
    farout_monitor_expect(monitor, 0, !request->table);
    struct candidates *candidates = &search->candidates;
    struct block_queues *queues = &candidates->dispatcher.queues;
    for (size_t first = 0;;) {
        bool restored, more; /* restored candidates are those from a checkpoint */
        FAROUT_TRY(farout_search_on_any_rank(search, candidates->live.count + queues->waiting > 0,
                                             &restored, error));
        FAROUT_TRY(farout_search_on_any_rank(search, restored || first < suspects, &more, error));
        if (!more)
            return FAROUT_OK;
        if (restored) {
            FAROUT_TRY(
                farout_queues_pop(queues, 0, &candidates->live, candidates->capacity, error));
        } else {
            struct queries added;
            FAROUT_TRY(farout_search_fetch(search, suspects, first, &added, error));
            FAROUT_TRY(farout_saver_log_taken(search->saver, 0, error));
            first += added.count;
        }
        FAROUT_TRY(score_candidates(search, error));
    }
}
