/* The schedule for a table of several blocks, which are loaded in a circle.
 *
 * On the first pass each block is screened, and its suspects become candidates. A candidate is due,
 * and its score exact, once it has met every block exactly once, so a second pass finishes them
 * all. Those that find no room in memory wait for their next block on disk.
 *
 * Most candidates are ruled out by a few near rows from each of several blocks. So the first pass
 * only probes the cells nearest to them, and the second gives the survivors their exact round.
 *
 * With few dimensions, a block of rows from all over the table holds too few of any row's
 * neighbours to rule it out. The search then starts again on a partition of the table by space. */
#include "outlier/search.h"

/* A hint is too low to be useful if its screen leaves more than one row in POOR_SCREEN, and also
 * more than POOR_SURPLUS rows for each that is wanted. */
enum { POOR_SCREEN = 8, POOR_SURPLUS = 32 };

static size_t block_count(const struct search *search)
{
    return farout_loader_blocks(search->loader);
}

static size_t block_at_step(const struct search *search, size_t step)
{
    return (search->cursor.start + step) % block_count(search);
}

static farout_status load_block(struct search *search, bool read_ahead, farout_error *error)
{
    size_t step = search->cursor.step;
    struct span next = farout_loader_block(search->loader, block_at_step(search, step + 1));
    return farout_loader_load(search->loader,
                              farout_loader_block(search->loader, block_at_step(search, step)),
                              read_ahead ? &next : NULL, error);
}

/* ---- One block ---- */

/* The block that ends the first pass starts the exact round. */
static bool is_probing(const struct search *search, size_t step)
{
    return search->cursor.probing && step + 1 < block_count(search);
}

static farout_status rank_due(struct search *search, size_t first, farout_error *error)
{
    struct queries *live = &search->candidates.live, met = queries_from(live, first);
    FAROUT_TRY(farout_search_rank(search, &met, (int64_t)search->cursor.step, error));
    live->count = first;
    for (size_t i = 0; i < met.count; i++)
        if (query_at(&met, i)->due > (int64_t)search->cursor.step)
            queries_keep(live, first + i);
    return FAROUT_OK;
}

/* Takes the candidates from `first` on through the block, and sends them on. That leaves a quarter
 * of the buffer free for the next ones. */
static farout_status meet_block(struct search *search, size_t first, farout_error *error)
{
    struct candidates *candidates = &search->candidates;
    size_t step = search->cursor.step;
    FAROUT_TRY(farout_search_compare(search,
                                     is_probing(search, step)
                                         ? farout_search_probe_rows(search, PARTIAL_PROBE_FRACTION)
                                         : ALL_ROWS,
                                     error));
    if (is_probing(search, step) && !is_probing(search, step + 1))
        farout_queries_restart(queries_from(&candidates->live, first));
    FAROUT_TRY(farout_dispatch(&candidates->dispatcher, &candidates->live, first,
                               candidates->capacity * 3 / 4, &search->goal,
                               (struct circle_step){step, block_at_step(search, step)}, error));
    return rank_due(search, first, error);
}

static farout_status meet_queue(struct search *search, farout_error *error)
{
    struct candidates *candidates = &search->candidates;
    struct dispatcher *dispatcher = &candidates->dispatcher;
    size_t block = block_at_step(search, search->cursor.step);
    for (;;) {
        bool more;
        FAROUT_TRY(farout_search_on_any_rank(search, dispatcher_waiting_for(dispatcher, block) > 0,
                                             &more, error));
        if (!more)
            return FAROUT_OK;
        size_t first = search->cursor.compared = candidates->live.count;
        FAROUT_TRY(farout_queues_pop(&dispatcher->queues, block, &candidates->live,
                                     candidates->capacity, error));
        FAROUT_TRY(meet_block(search, first, error));
    }
}

static farout_status admit_suspects(struct search *search, farout_error *error)
{
    struct queries *live = &search->candidates.live, added;
    size_t suspects = search->device->suspects, step = search->cursor.step;
    size_t last = block_count(search) - 1, due = (is_probing(search, step) ? last : step) + last;
    search->request->stats->candidates += (int64_t)suspects;
    for (size_t taken = 0;; taken += added.count) {
        bool more;
        FAROUT_TRY(farout_search_on_any_rank(search, taken < suspects, &more, error));
        if (!more)
            return FAROUT_OK;
        size_t first = search->cursor.compared = live->count;
        FAROUT_TRY(farout_search_fetch(search, suspects, taken, &added, error));
        FAROUT_TRY(farout_saver_log_taken(search->saver, first, error));
        for (size_t i = first; i < live->count; i++)
            query_at(live, i)->due = (int64_t)due;
        /* Nearby rows on other ranks rule out most suspects, which spares them a full search. */
        if (search->ring.comm)
            FAROUT_TRY(farout_search_probe(search, &search->ring, queries_from(live, first),
                                           &search->goal, PARTIAL_PROBE_FRACTION, error));
        FAROUT_TRY(meet_block(search, first, error));
    }
}

/* ---- The plan ---- */

static void start_pass(const struct search *search)
{
    size_t blocks = block_count(search), step = search->cursor.step;
    farout_search_start_phase(search, step < blocks ? "screening" : "scoring candidates",
                              step % blocks, step < blocks);
}

/* Screens the first block at the hint. A low hint would fill the buffer with rows that a guess
 * rules out. */
static farout_status try_hint(struct search *search, bool *poor, farout_error *error)
{
    start_pass(search);
    FAROUT_TRY(load_block(search, true, error));
    FAROUT_TRY(search->device->ops->screen(search->device, &search->goal, error));
    struct block_totals totals;
    FAROUT_TRY(farout_search_totals(search, &totals, error));
    *poor = POOR_SCREEN * totals.suspects > totals.rows &&
            totals.suspects * block_count(search) > POOR_SURPLUS * (size_t)search->request->keep;
    return FAROUT_OK;
}

/* Takes the search to STAGE_SCORING. `*loaded` says that the first block is current. */
static farout_status choose_threshold(struct search *search, bool *loaded, farout_error *error)
{
    struct search_cursor *cursor = &search->cursor;
    struct scored_row given = search->goal.threshold;
    bool guesses = search->request->keep < search->request->shape.rows;
    if (cursor->stage == STAGE_FRESH && search->attempt.hinted) {
        FAROUT_TRY(try_hint(search, &guesses, error));
        *loaded = !guesses;
    }
    if (cursor->stage == STAGE_FRESH && guesses)
        FAROUT_TRY(farout_seeds_choose(search, error));
    if (cursor->stage == STAGE_GUESSING)
        FAROUT_TRY(farout_seeds_score(search, error));
    search->attempt.hinted = search->attempt.hinted && !ranks_before(search->goal.threshold, given);
    cursor->stage = STAGE_SCORING;
    /* Probed candidates last longer, which between ranks would mean more traffic. */
    cursor->probing = !search->partition && !search->device->loose_probes && !search->ring.comm;
    return FAROUT_OK;
}

/* Sets `*changed` if the plan has changed, and the cursor with it. */
static farout_status take_step(struct search *search, bool *changed, farout_error *error)
{
    struct search_cursor *cursor = &search->cursor;
    if (cursor->rank > 0)
        FAROUT_TRY(farout_seeds_check(search, error));
    *changed = cursor->stage != STAGE_SCORING;
    if (*changed)
        return FAROUT_OK;
    FAROUT_TRY(meet_block(search, cursor->seeds, error));
    FAROUT_TRY(meet_queue(search, error));
    if (cursor->step >= block_count(search))
        return FAROUT_OK;
    FAROUT_TRY(search->device->ops->screen(search->device, &search->goal, error));
    FAROUT_TRY(farout_search_partition_if_needed(search, changed, error));
    return *changed ? FAROUT_OK : admit_suspects(search, error);
}

/* What is left to do, on any rank. */
struct work {
    bool any;
    bool this_block, next_block; /* whether the first is needed, and whether the second may be */
};

static farout_status find_work(const struct search *search, struct work *work, farout_error *error)
{
    const struct dispatcher *dispatcher = &search->candidates.dispatcher;
    const struct queries *live = &search->candidates.live;
    size_t step = search->cursor.step, blocks = block_count(search);
    bool screens = step < blocks;
    bool queued = dispatcher->queues.waiting > 0;
    bool this_block = screens || live->count > 0 ||
                      dispatcher_waiting_for(dispatcher, block_at_step(search, step)) > 0;
    bool next_block = screens || (queued && step + 2 != 2 * blocks);
    for (size_t i = 0; i < live->count && !next_block; i++)
        next_block = query_at(live, i)->due > (int64_t)step;
    int64_t flags[] = {this_block || queued, this_block, next_block};
    FAROUT_TRY(farout_comm_reduce(search->ring.comm, REDUCE_MAX, flags, COUNT_OF(flags), error));
    *work = (struct work){flags[0], flags[1], flags[2]};
    return FAROUT_OK;
}

/* Goes round until no work is left, or the plan changes. */
static farout_status go_round(struct search *search, bool loaded, bool *changed,
                              farout_error *error)
{
    struct search_cursor *cursor = &search->cursor;
    for (bool first = true;; cursor->step++, cursor->compared = 0, first = loaded = false) {
        FAROUT_TRY(farout_saver_save_if_due(search->saver, error));
        struct work work;
        FAROUT_TRY(find_work(search, &work, error));
        if (!work.any)
            return FAROUT_OK;
        if (!loaded && (first || cursor->step % block_count(search) == 0))
            start_pass(search);
        if (!work.this_block) {
            farout_loader_skip(search->loader);
            continue;
        }
        if (!loaded)
            FAROUT_TRY(load_block(search, work.next_block, error));
        FAROUT_TRY(take_step(search, changed, error));
        if (*changed)
            return FAROUT_OK;
    }
}

farout_status farout_search_out_of_core(struct search *search, farout_error *error)
{
    for (bool changed = true; changed;) {
        bool loaded = false;
        changed = false;
        if (search->cursor.stage != STAGE_SCORING)
            FAROUT_TRY(choose_threshold(search, &loaded, error));
        FAROUT_TRY(go_round(search, loaded, &changed, error));
    }
    return FAROUT_OK;
}
