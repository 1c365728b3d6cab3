/* Guesses the threshold for a table of several blocks.
 *
 * The seeds are the outliers within a sample, and their scores in the whole table give the guess,
 * as guess.c explains. Those scores take a pass. To save it, the search starts at once with a
 * prediction of the guess, and scores the seeds along the way. If the prediction turns out too
 * high, the rest of that pass is spent on the seeds alone.
 *
 * The distance to a row's j-th neighbour grows about as j^b, where the slope b is 1 over the
 * dimension near it. So in a sample of a share f the scores are too high by about f^-b, and the
 * seeds' own distances give b. There is no prediction with k = 1, which shows no slope, or for
 * wide rows, which follow the rule poorly; the search then takes three passes. A limit on the
 * score needs no sample, nor does a hint at which the screen clears most of the first block. */
#include "outlier/search.h"

/* The score of a wide row in a sample says little about that in the table, so more are tried. */
enum { SEEDS_PER_RANK = 3, WIDE_SEEDS_PER_RANK = 24 };

#define SLOPE_MARGIN 0.002 /* for rows whose scores are all within a few percent */
#define GRID_SLOPE 0.28    /* a little under that of three dimensions */
#define GAP_VOLUME 4.0     /* of a chance gap, over the usual volume that holds k rows */

#define GUESSING "estimating the threshold"

/* If a share f of the table is sampled, a row's k-th distance in the whole table is about that in
 * the sample times f to the power of the slope. */
static farout_status predict(struct search *search, double share, farout_error *error)
{
    struct scored_row prediction = threshold_above(-INFINITY);
    double slope;
    FAROUT_TRY(farout_search_slope(search, search->candidates.live, &slope, error));
    FAROUT_TRY(farout_ring_select(&search->ring, &search->candidates, search->cursor.rank,
                                  &prediction, error));
    prediction.score *= pow(share, slope + SLOPE_MARGIN);
    if (ranks_before(prediction, search->goal.threshold)) {
        search->goal.threshold = prediction;
        search->cursor.stage = STAGE_SCORING;
        search->cursor.seeds = search->candidates.live.count;
    }
    return FAROUT_OK;
}

/* The size of the sample, and the rank of the guess in it. The size is 0 if no sample will do. */
static size_t plan_sample(const struct search *search, size_t positions, size_t *rank)
{
    for (size_t count = positions / max_size(farout_loader_blocks(search->loader), 8);;
         count /= 2) {
        *rank = farout_guess_rank(search, (double)search->request->keep * (double)count /
                                              (double)positions);
        if (*rank > count / 2)
            return 0;
        if (SEEDS_PER_RANK * *rank <= search->candidates.capacity / 2)
            return count;
    }
}

farout_status farout_seeds_choose(struct search *search, farout_error *error)
{
    size_t own = farout_loader_positions(search->loader), positions = own, rank;
    FAROUT_TRY(farout_comm_size(search->ring.comm, REDUCE_SUM, &positions, error));
    size_t count = plan_sample(search, positions, &rank);
    if (count == 0)
        return FAROUT_OK;

    /* The sample is a block of its own, made of runs from all over the table. */
    struct span sample = {0, own, max_size(own_part(count, own, positions), 1)};
    struct span block = farout_loader_block(search->loader, 0);
    farout_monitor_phase(search->request->job->monitor, GUESSING, "rows", (int64_t)sample.count);
    farout_monitor_expect(search->request->job->monitor, 2 * (double)own / (double)sample.count,
                          true);
    FAROUT_TRY(farout_loader_load(search->loader, sample, &block, error));
    bool wide = search->device->loose_probes;
    size_t seeds = (wide ? WIDE_SEEDS_PER_RANK : SEEDS_PER_RANK) * rank;
    FAROUT_TRY(farout_guess_block_outliers(search, min_size(seeds, search->candidates.capacity / 2),
                                           error));
    search->cursor = (struct search_cursor){.stage = STAGE_GUESSING, .rank = rank};

    /* One neighbour shows no slope, and a search that has guessed wrong once takes no more
     * risks. */
    if (!wide && search->goal.k > 1 && search->attempt.safety_factor == 1)
        FAROUT_TRY(predict(search, (double)count / (double)positions, error));
    farout_queries_restart(search->candidates.live);
    return FAROUT_OK;
}

/* The guess stands three standard deviations below the threshold that is expected. With fewer seeds
 * above it than this, a prediction is within one of them, and too likely to fail. */
static size_t least_seeds(size_t rank)
{
    return (size_t)max_real((double)rank - 2 * sqrt((double)rank), 1);
}

static void abandon_prediction(struct search *search)
{
    struct search_cursor before = search->cursor;
    farout_search_clear(search, STAGE_GUESSING);
    search->cursor.step = before.step + 1;
    search->cursor.rank = before.rank;
    search->candidates.live.count = before.seeds;
    search->goal = search->request->goal;
    search->request->stats->restarts++;
}

static farout_status adopt_guess(struct search *search, farout_error *error)
{
    struct search_cursor *cursor = &search->cursor;
    struct queries *live = &search->candidates.live;
    struct queries others = queries_from(live, cursor->seeds);
    live->count = cursor->seeds;
    FAROUT_TRY(farout_guess_adopt(search, cursor->rank, &search->goal, error));
    memmove(live->records, others.records, others.count * query_bytes(live));
    live->count = others.count;
    cursor->compared -= cursor->seeds;
    cursor->seeds = cursor->rank = 0;
    return FAROUT_OK;
}

farout_status farout_seeds_check(struct search *search, farout_error *error)
{
    struct search_cursor *cursor = &search->cursor;
    struct queries seeds = queries_slice(&search->candidates.live, 0, cursor->seeds);
    struct goal exact = search->request->goal;
    struct search_view view = farout_search_view(search);
    view.queries = &seeds;
    view.goal = &exact;
    FAROUT_TRY(farout_saver_compare(search->saver, &view, &search->ring, ALL_ROWS, error));

    size_t above = 0;
    for (size_t i = 0; i < seeds.count; i++)
        above += goal_admits(&search->goal, query_at(&seeds, i)->score, query_at(&seeds, i)->row);
    FAROUT_TRY(farout_comm_size(search->ring.comm, REDUCE_SUM, &above, error));
    if (above < least_seeds(cursor->rank))
        abandon_prediction(search);
    else if (cursor->step + 1 == farout_loader_blocks(search->loader))
        return adopt_guess(search, error);
    return FAROUT_OK;
}

/* The highest scores of a sample are partly due to the gaps that chance leaves in it, and a grid or
 * a column of times has no such gaps. A low threshold costs little in so few dimensions, because
 * most rows are finished in their own block, and raise it. */
void farout_seeds_discard(struct search *search, double slope)
{
    if (search->cursor.rank == 0 || slope < GRID_SLOPE)
        return;
    struct scored_row *threshold = &search->goal.threshold;
    threshold->score /= pow(GAP_VOLUME, slope);
    if (!ranks_before(*threshold, search->request->goal.threshold))
        *threshold = search->request->goal.threshold;
}

farout_status farout_seeds_score(struct search *search, farout_error *error)
{
    struct search_cursor *cursor = &search->cursor;
    size_t blocks = farout_loader_blocks(search->loader);
    farout_search_start_phase(search, GUESSING, cursor->step, 2);
    for (; cursor->step < blocks; cursor->step++, cursor->compared = 0) {
        struct span block = farout_loader_block(search->loader, cursor->step);
        struct span next = farout_loader_block(search->loader, (cursor->step + 1) % blocks);
        FAROUT_TRY(farout_saver_save_if_due(search->saver, error));
        FAROUT_TRY(farout_loader_load(search->loader, block, &next, error));
        FAROUT_TRY(farout_search_compare(search, ALL_ROWS, error));
    }
    FAROUT_TRY(farout_guess_adopt(search, cursor->rank, &search->goal, error));
    *cursor = (struct search_cursor){.stage = STAGE_SCORING, .start = blocks - 1};
    return FAROUT_OK;
}
