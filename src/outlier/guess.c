/* Guesses the threshold from a sample.
 *
 * If a sample should hold about m of the wanted rows, its m-th best exact score is close to the
 * threshold, and the score three standard deviations further down the ranks is nearly always below
 * it. Cheap upper bounds pick out the sample's best rows; if they miss one, the guess only gets
 * lower. */
#include "outlier/search.h"

enum {
    EXPECTED_AT_FIRST = 16,    /* the wanted rows that a sample of the whole block should hold */
    EXPECTED_LATER = 48,       /* the same for a sample of screened suspects, which is cheaper */
    SMALL_SAMPLE = 1024,       /* a sample of this size is always affordable */
    EXPECTED_WHEN_SCORED = 32, /* the wanted rows in the last sample that is scored whole */
    FIRST_SCORED_SAMPLE = 16,
    SAMPLE_GROWTH = 4,
    SEEDS_PER_RANK = 3
};

#define GUESSING "estimating the threshold"

static size_t safe_rank(const struct search *search, double expected)
{
    return (size_t)(search->attempt.safety_factor * (expected + 3 * sqrt(expected) + 3));
}

/* This process's part of a sample of `count` items, when it has `own` of the `total`. */
static size_t own_part(size_t count, size_t own, size_t total)
{
    return (size_t)((__uint128_t)count * own / max_size(total, 1));
}

/* Each process samples its suspects. This leaves as the candidates the `wanted` rows with the
 * highest bounds among all those samples, after two partial probes. */
static farout_status select_promising(struct search *search, const struct goal *goal, size_t sample,
                                      size_t wanted, farout_error *error)
{
    struct device *device = search->device;
    struct candidates *candidates = &search->candidates;
    size_t shortlisted = min_size(max_size(4 * wanted, sample / 16), candidates->capacity / 2);
    struct queries added;
    for (size_t first = 0; first < sample; first += added.count) {
        FAROUT_TRY(farout_search_fetch(search, sample, first, &added, error));
        if (sample > shortlisted)
            FAROUT_TRY(farout_ring_tighten(NULL, device, &added, goal,
                                           farout_search_probe_rows(search, 0), error));
        farout_candidates_keep_best(candidates, shortlisted);
    }
    FAROUT_TRY(farout_ring_tighten(&search->ring, device, &candidates->live, goal,
                                   farout_search_probe_rows(search, PARTIAL_PROBE_FRACTION),
                                   error));
    struct goal best = {.threshold = threshold_above(-INFINITY)};
    FAROUT_TRY(farout_ring_select(&search->ring, candidates, wanted, &best.threshold, error));
    farout_queries_drop(&candidates->live, 0, &best);
    return FAROUT_OK;
}

/* Raises the threshold to the `rank`-th best of the candidates, whose scores must be exact, and
 * empties the buffer. */
static farout_status adopt_rank(struct search *search, size_t rank, struct goal *goal,
                                farout_error *error)
{
    struct candidates *candidates = &search->candidates;
    farout_queries_drop(&candidates->live, 0, goal);
    FAROUT_TRY(farout_ring_select(&search->ring, candidates, rank, &goal->threshold, error));
    candidates->live.count = 0;
    return FAROUT_OK;
}

/* Leaves as the candidates the rows of a sample that the goal admits, with their exact scores. If
 * there are too many, it keeps the best. */
static farout_status score_sample(struct search *search, const struct goal *goal, size_t sample,
                                  farout_error *error)
{
    struct candidates *candidates = &search->candidates;
    struct queries added;
    for (size_t first = 0;; first += added.count) {
        bool more;
        FAROUT_TRY(farout_search_on_any_rank(search, first < sample, &more, error));
        if (!more)
            return FAROUT_OK;
        FAROUT_TRY(farout_search_fetch(search, sample, first, &added, error));
        FAROUT_TRY(
            farout_ring_tighten(&search->ring, search->device, &added, goal, ALL_ROWS, error));
        farout_queries_drop(&candidates->live, 0, goal);
        farout_candidates_keep_best(candidates, candidates->capacity / 2);
    }
}

/* Where bounds cannot pick out a sample's best rows, all of it is scored. Each sample is several
 * times the last, whose guess lets most of its rows stop early. */
static farout_status guess_by_scoring(struct search *search, struct goal *goal, double keep,
                                      farout_error *error)
{
    struct block_totals totals;
    FAROUT_TRY(farout_search_totals(search, &totals, error));
    size_t rows = totals.suspects,
           last = min_size((size_t)(EXPECTED_WHEN_SCORED * (double)rows / keep), rows / 16);
    size_t divisor = 1;
    while (last / divisor >= SAMPLE_GROWTH * (size_t)FIRST_SCORED_SAMPLE)
        divisor *= SAMPLE_GROWTH;
    for (; divisor > 0; divisor /= SAMPLE_GROWTH) {
        size_t sample = last / divisor,
               rank = safe_rank(search, keep * (double)sample / (double)max_size(rows, 1));
        if (2 * rank > sample || 2 * rank > search->candidates.capacity)
            continue;
        FAROUT_TRY(
            score_sample(search, goal, own_part(sample, search->device->suspects, rows), error));
        FAROUT_TRY(adopt_rank(search, rank, goal, error));
    }
    return goal->threshold.score > -INFINITY
               ? search->device->ops->screen(search->device, goal, error)
               : FAROUT_OK;
}

farout_status farout_guess_and_screen(struct search *search, struct goal *goal, double keep,
                                      farout_error *error)
{
    struct device *device = search->device;
    struct candidates *candidates = &search->candidates;
    if (device->loose_probes)
        return guess_by_scoring(search, goal, keep, error);
    if (goal->threshold.score > -INFINITY)
        FAROUT_TRY(device->ops->screen(device, goal, error));
    struct block_totals totals;
    FAROUT_TRY(farout_search_totals(search, &totals, error));
    /* A sampled row costs about as much as screening this many. */
    size_t cost = 256 + 16 * goal->k, most = max_size(totals.rows / cost, SMALL_SAMPLE);

    /* Every wanted row is still a suspect, so each screen makes the next sample richer. */
    for (size_t before = SIZE_MAX; totals.suspects < before / 2;) {
        before = totals.suspects;
        double expected = before == totals.rows ? EXPECTED_AT_FIRST : EXPECTED_LATER;
        size_t sample = (size_t)(expected * (double)before / keep);
        sample = min_size(clamp_size(sample, 1, most), before / 8);
        size_t rank = safe_rank(search, keep * (double)sample / (double)max_size(before, 1));
        size_t wanted = rank + rank / 2;
        if (2 * wanted > sample || 2 * wanted > candidates->capacity)
            break;
        FAROUT_TRY(select_promising(search, goal, own_part(sample, device->suspects, before),
                                    wanted, error));
        FAROUT_TRY(
            farout_ring_tighten(&search->ring, device, &candidates->live, goal, ALL_ROWS, error));
        FAROUT_TRY(adopt_rank(search, rank, goal, error));
        FAROUT_TRY(device->ops->screen(device, goal, error));
        FAROUT_TRY(farout_search_totals(search, &totals, error));
    }
    return FAROUT_OK;
}

/* Chooses the seeds, which are the candidates whose exact scores will give the guess, and enters
 * STAGE_GUESSING. Does nothing if the table is too small for a guess. */
static farout_status find_seeds(struct search *search, farout_error *error)
{
    const struct outlier_request *request = search->request;
    struct device *device = search->device;
    struct candidates *candidates = &search->candidates;
    size_t own = (size_t)request->shape.positions, positions = own;
    FAROUT_TRY(farout_comm_size(search->ring.comm, REDUCE_SUM, &positions, error));

    /* The sample is a block of its own, made of runs from all over the table. */
    size_t count = positions / max_size(farout_loader_blocks(search->loader), 8), rank;
    for (;; count /= 2) {
        rank = safe_rank(search, (double)request->keep * (double)count / (double)positions);
        if (rank > count / 2)
            return FAROUT_OK;
        if (SEEDS_PER_RANK * rank <= candidates->capacity / 2)
            break;
    }
    struct span sample = {0, max_size(own, 1), max_size(own_part(count, own, positions), 1)};
    struct span block = farout_loader_block(search->loader, 0);
    farout_monitor_phase(request->job->monitor, GUESSING, "rows", (int64_t)(own + sample.count));
    FAROUT_TRY(farout_loader_load(search->loader, sample, &block, error));

    /* The seeds are the outliers within the sample. */
    struct goal local = search->goal;
    FAROUT_TRY(farout_guess_and_screen(search, &local, SEEDS_PER_RANK * (double)rank, error));
    FAROUT_TRY(select_promising(search, &local, device->suspects, SEEDS_PER_RANK * rank, error));
    search->cursor = (struct search_cursor){.stage = STAGE_GUESSING, .rank = rank};
    return FAROUT_OK;
}

farout_status farout_guess_by_pass(struct search *search, farout_error *error)
{
    struct search_cursor *cursor = &search->cursor;
    size_t blocks = farout_loader_blocks(search->loader);
    if (cursor->stage == STAGE_FRESH)
        FAROUT_TRY(find_seeds(search, error));
    else
        farout_search_start_phase(search, GUESSING, cursor->step);
    if (cursor->stage == STAGE_FRESH)
        return FAROUT_OK;
    for (; cursor->step < blocks; cursor->step++, cursor->compared = 0) {
        struct span block = farout_loader_block(search->loader, cursor->step);
        struct span next = farout_loader_block(search->loader, (cursor->step + 1) % blocks);
        FAROUT_TRY(farout_saver_save_if_due(search->saver, error));
        FAROUT_TRY(farout_loader_load(search->loader, block, &next, error));
        FAROUT_TRY(farout_search_compare(search, ALL_ROWS, error));
    }
    return adopt_rank(search, cursor->rank, &search->goal, error);
}
