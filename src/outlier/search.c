/* The steps that the two schedules of the default search share. */
#include "outlier/search.h"

#define LARGEST_SLOPE_TERM 3.0

void farout_search_clear(struct search *search, enum stage stage)
{
    search->cursor = (struct search_cursor){.stage = stage};
    search->candidates.live.count = 0;
    farout_queues_clear(&search->candidates.dispatcher.queues);
    farout_ranking_clear(search->request->ranking);
    struct search_view view = farout_search_view(search);
    farout_saver_reset(search->saver, &view);
}

void farout_search_start_phase(const struct search *search, const char *phase, size_t done,
                               size_t later_passes)
{
    struct monitor *monitor = search->request->job->monitor;
    farout_monitor_phase(monitor, phase, "rows", (int64_t)farout_loader_positions(search->loader));
    farout_monitor_expect(monitor, (double)later_passes, !search->request->table);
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

farout_status farout_search_probe(struct search *search, struct ring *ring, struct queries queries,
                                  const struct goal *goal, double fraction, farout_error *error)
{
    FAROUT_TRY(farout_ring_tighten(ring, search->device, &queries, goal,
                                   farout_search_probe_rows(search, fraction), error));
    farout_queries_restart(queries);
    return FAROUT_OK;
}

struct search_view farout_search_view(struct search *search)
{
    return (struct search_view){search->device,
                                search->loader,
                                &search->goal,
                                &search->candidates.live,
                                search->candidates.capacity,
                                &search->cursor};
}

farout_status farout_search_compare(struct search *search, size_t reach, farout_error *error)
{
    struct search_view view = farout_search_view(search);
    return farout_saver_compare(search->saver, &view, &search->ring, reach, error);
}

static farout_status rank_rows(void *context, const void *rows, size_t count, farout_error *error)
{
    const struct search *search = context;
    FAROUT_TRY(farout_saver_log_ranked(search->saver, rows, count, error));
    return farout_ranking_add_all(search->request->ranking, rows, count, error);
}

farout_status farout_search_rank(struct search *search, const struct queries *queries, int64_t step,
                                 farout_error *error)
{
    struct scored_row *rows = search->candidates.keys;
    size_t count = 0;
    for (size_t i = 0; i < queries->count; i++) {
        const struct query *query = query_at(queries, i);
        if (query->due <= step && goal_admits(&search->goal, query->score, query->row))
            rows[count++] = (struct scored_row){query->score, query->row};
    }
    FAROUT_TRY(
        farout_comm_gather(search->ring.comm, rows, count, sizeof *rows, rank_rows, search, error));
    farout_ranking_raise(search->request->ranking, &search->goal.threshold);
    return FAROUT_OK;
}

/* Hill's estimator. Its terms are limited, so that a duplicate does not decide their mean. */
farout_status farout_search_slope(const struct search *search, struct queries queries,
                                  double *slope, farout_error *error)
{
    double sum = 0;
    int64_t terms = 0;
    for (size_t i = 0; i < queries.count; i++) {
        const double *heap = query_heap(&queries, i);
        for (size_t j = 1; j < queries.k && heap[0] > 0 && heap[0] < INFINITY; j++, terms++)
            sum += min_real(log(heap[0] / heap[j]), LARGEST_SLOPE_TERM);
    }
    int64_t totals[] = {(int64_t)(sum * 0x1p20), terms};
    FAROUT_TRY(farout_comm_reduce(search->ring.comm, REDUCE_SUM, totals, COUNT_OF(totals), error));
    *slope = totals[1] > 0 ? (double)totals[0] * 0x1p-20 / (double)totals[1] : 0;
    return FAROUT_OK;
}
