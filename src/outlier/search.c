/* The steps that the two schedules of the default search share. */
#include "outlier/search.h"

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
