/* The schedule for a table of several blocks, which are loaded in cyclic order.
 *
 * On the first pass each block is screened, and its suspects become candidates. A candidate is due,
 * and its score exact, once it has seen every block exactly once, so a second pass finishes them
 * all. Candidates that find no room wait on disk and start afresh when there is some, at the cost
 * of further passes. */
#include "outlier/search.h"

#include <string.h>

/* A hint is too low to be useful if its screen leaves more than one row in POOR_SCREEN, and also
 * more than POOR_SURPLUS rows for each that is wanted. */
enum { POOR_SCREEN = 8, POOR_SURPLUS = 32 };

static void set_due(const struct candidates *candidates, size_t first, size_t step)
{
    for (size_t i = first; i < candidates->live.count; i++)
        query_at(&candidates->live, i)->due = (int64_t)step;
}

static farout_status tighten_from(struct search *search, size_t first, farout_error *error)
{
    search->cursor.compared = first;
    FAROUT_TRY(farout_search_compare(search, ALL_ROWS, error));
    farout_queries_drop(&search->candidates.live, first, &search->goal);
    return FAROUT_OK;
}

/* Nearby rows on other ranks rule out most suspects, which spares them a full search of the
 * block. */
static farout_status probe_all_ranks(struct search *search, size_t first, farout_error *error)
{
    if (!search->ring.comm)
        return FAROUT_OK;
    const struct queries *live = &search->candidates.live;
    struct queries fresh = queries_slice(live, first, live->count - first);
    return farout_ring_tighten(&search->ring, search->device, &fresh, &search->goal,
                               farout_search_probe_rows(search, PARTIAL_PROBE_FRACTION), error);
}

/* A quarter of the buffer stays free for trying each block's suspects against that block. */
static farout_status admit_suspects(struct search *search, size_t due, farout_error *error)
{
    struct device *device = search->device;
    struct candidates *candidates = &search->candidates;
    FAROUT_TRY(device->ops->screen(device, &search->goal, error));
    search->request->stats->candidates += (int64_t)device->suspects;
    struct queries added;
    for (size_t first = 0;; first += added.count) {
        bool more;
        FAROUT_TRY(farout_search_on_any_rank(search, first < device->suspects, &more, error));
        if (!more)
            return FAROUT_OK;
        size_t old = candidates->live.count;
        FAROUT_TRY(farout_search_fetch(search, device->suspects, first, &added, error));
        FAROUT_TRY(farout_saver_log_taken(search->saver, old, error));
        set_due(candidates, old, due);
        FAROUT_TRY(probe_all_ranks(search, old, error));
        FAROUT_TRY(tighten_from(search, old, error));
        FAROUT_TRY(farout_candidates_spill(candidates, candidates->capacity * 3 / 4, error));
    }
}

/* Candidates are in order of arrival, so those that are due come first. */
static farout_status rank_due(struct search *search, size_t step, farout_error *error)
{
    struct queries *live = &search->candidates.live;
    struct queries finished = queries_slice(live, 0, 0);
    while (finished.count < live->count && query_at(live, finished.count)->due == (int64_t)step)
        finished.count++;
    FAROUT_TRY(farout_search_rank(search, &finished, error));
    live->count -= finished.count;
    memmove(live->records, query_at(live, finished.count), live->count * query_bytes(live));
    farout_queries_drop(live, 0, &search->goal);
    return FAROUT_OK;
}

static void start_pass(const struct search *search, size_t step)
{
    size_t blocks = farout_loader_blocks(search->loader);
    farout_search_start_phase(search, step < blocks ? "screening" : "scoring candidates",
                              step % blocks);
}

/* Screens the first block at the hint. A low hint would fill the buffer with rows that a guess
 * rules out, which costs far more than the guess's pass. */
static farout_status try_hint(struct search *search, bool *poor, farout_error *error)
{
    struct device *device = search->device;
    struct span next = farout_loader_block(search->loader, 1);
    FAROUT_TRY(
        farout_loader_load(search->loader, farout_loader_block(search->loader, 0), &next, error));
    FAROUT_TRY(device->ops->screen(device, &search->goal, error));
    struct block_totals totals;
    FAROUT_TRY(farout_search_totals(search, &totals, error));
    *poor = POOR_SCREEN * totals.suspects > totals.rows &&
            totals.suspects * farout_loader_blocks(search->loader) >
                POOR_SURPLUS * (size_t)search->request->keep;
    return FAROUT_OK;
}

/* Guessing leaves the last block loaded. A hinted search that does not guess leaves the first. */
static farout_status choose_threshold(struct search *search, bool *guessed, farout_error *error)
{
    *guessed = search->request->keep < search->request->shape.rows;
    if (search->attempt.hinted && search->cursor.stage == STAGE_FRESH) {
        start_pass(search, 0);
        FAROUT_TRY(try_hint(search, guessed, error));
    }
    if (!*guessed)
        return FAROUT_OK;
    struct scored_row given = search->goal.threshold;
    FAROUT_TRY(farout_guess_by_pass(search, error));
    search->attempt.hinted = search->attempt.hinted && !ranks_before(search->goal.threshold, given);
    return FAROUT_OK;
}

/* Finds the last step that any rank is known to need. It is before `step` if no work is left. */
static farout_status find_last_step(const struct search *search, size_t step, int64_t *last,
                                    farout_error *error)
{
    const struct candidates *candidates = &search->candidates;
    const struct queries *live = &candidates->live;
    *last = step < farout_loader_blocks(search->loader) || candidates->spilled > 0 ? INT64_MAX
            : live->count > 0 ? query_at(live, live->count - 1)->due
                              : -1;
    return farout_comm_reduce(search->ring.comm, REDUCE_MAX, last, 1, error);
}

farout_status farout_search_out_of_core(struct search *search, farout_error *error)
{
    struct candidates *candidates = &search->candidates;
    struct search_cursor *cursor = &search->cursor;
    size_t blocks = farout_loader_blocks(search->loader);
    bool loaded = false;
    if (cursor->stage != STAGE_SCORING) {
        bool guessed;
        FAROUT_TRY(choose_threshold(search, &guessed, error));
        *cursor = (struct search_cursor){.stage = STAGE_SCORING, .start = guessed ? blocks - 1 : 0};
        loaded = search->attempt.hinted && !guessed;
    }
    if (cursor->step % blocks > 0)
        start_pass(search, cursor->step);

    for (;; cursor->step++, cursor->compared = 0, loaded = false) {
        size_t step = cursor->step, due = step + blocks - 1, old = candidates->live.count;
        FAROUT_TRY(farout_saver_save_if_due(search->saver, error));
        if (step >= blocks) {
            FAROUT_TRY(farout_candidates_refill(candidates, &search->goal, error));
            set_due(candidates, old, due);
        }
        int64_t last;
        FAROUT_TRY(find_last_step(search, step, &last, error));
        if (last < (int64_t)step)
            return FAROUT_OK;
        if (step % blocks == 0 && !loaded)
            start_pass(search, step);
        bool more = last > (int64_t)step;
        struct span block = farout_loader_block(search->loader, (cursor->start + step) % blocks);
        struct span next = farout_loader_block(search->loader, (cursor->start + step + 1) % blocks);
        if (!loaded)
            FAROUT_TRY(farout_loader_load(search->loader, block, more ? &next : NULL, error));
        FAROUT_TRY(tighten_from(search, cursor->compared, error));
        if (step < blocks)
            FAROUT_TRY(admit_suspects(search, due, error));
        FAROUT_TRY(rank_due(search, step, error));
    }
}
