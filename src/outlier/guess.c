/* Guesses the threshold from a sample.
 *
 * If a sample should hold about m of the wanted rows, its m-th best exact score is close to the
 * threshold, and the score three standard deviations further down the ranks is nearly always below
 * it. Cheap upper bounds pick out the sample's best rows; if they miss one, the guess only gets
 * lower.
 *
 * Among wide rows, a bound from the nearest cells says little about a score. Samples are then
 * scored whole, each four times as large as the last. */
#include "outlier/search.h"

enum {
    EXPECTED_AT_FIRST = 16,    /* the wanted rows that a sample of the whole block should hold */
    EXPECTED_LATER = 48,       /* the same for a sample of screened suspects, which is cheaper */
    SMALL_SAMPLE = 1024,       /* a sample of this size is always affordable */
    EXPECTED_WHEN_SCORED = 32, /* the wanted rows in the last sample that is scored whole */
    FIRST_SCORED_SAMPLE = 16,
    SAMPLE_GROWTH = 4
};

#define NEAR_TIE 0x1p-10 /* a relative difference of scores */

size_t farout_guess_rank(const struct search *search, double expected)
{
    return (size_t)(search->attempt.safety_factor * (expected + 3 * sqrt(expected) + 3));
}

/* Keeps the `wanted` best of all the ranks' candidates. */
static farout_status keep_best_of_all(struct search *search, size_t wanted, farout_error *error)
{
    struct goal best = {.threshold = threshold_above(-INFINITY)};
    FAROUT_TRY(
        farout_ring_select(&search->ring, &search->candidates, wanted, &best.threshold, error));
    farout_queries_drop(&search->candidates.live, 0, &best);
    return FAROUT_OK;
}

/* Each process samples its suspects. This leaves as the candidates the `wanted` rows with the
 * highest bounds among all those samples, after two partial probes. */
static farout_status select_promising(struct search *search, const struct goal *goal, size_t sample,
                                      size_t wanted, farout_error *error)
{
    struct candidates *candidates = &search->candidates;
    size_t shortlisted = min_size(max_size(4 * wanted, sample / 16), candidates->capacity / 2);
    struct queries added;
    for (size_t first = 0; first < sample; first += added.count) {
        FAROUT_TRY(farout_search_fetch(search, sample, first, &added, error));
        if (sample > shortlisted)
            FAROUT_TRY(farout_search_probe(search, NULL, added, goal, 0, error));
        farout_candidates_keep_best(candidates, shortlisted);
    }
    FAROUT_TRY(farout_search_probe(search, &search->ring, candidates->live, goal,
                                   PARTIAL_PROBE_FRACTION, error));
    return keep_best_of_all(search, wanted, error);
}

farout_status farout_guess_adopt(struct search *search, size_t rank, struct goal *goal,
                                 farout_error *error)
{
    struct candidates *candidates = &search->candidates;
    farout_queries_drop(&candidates->live, 0, goal);
    FAROUT_TRY(farout_ring_select(&search->ring, candidates, rank, &goal->threshold, error));
    candidates->live.count = 0;
    return FAROUT_OK;
}

/* Whether most of the candidates, whose scores must be exact, tie with their median or nearly. */
static farout_status mostly_tied(struct search *search, bool *tied, farout_error *error)
{
    struct candidates *candidates = &search->candidates;
    size_t count = candidates->live.count, ties = 0;
    double median = count > 0 ? farout_candidates_key(candidates, count / 2).score : 0;
    for (size_t i = 0; i < count; i++)
        ties += fabs(query_at(&candidates->live, i)->score - median) <= median * NEAR_TIE;
    return farout_search_on_any_rank(search, 2 * ties > count, tied, error);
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
               rank = farout_guess_rank(search, keep * (double)sample / (double)max_size(rows, 1));
        if (2 * rank > sample || 2 * rank > search->candidates.capacity)
            continue;
        FAROUT_TRY(
            score_sample(search, goal, own_part(sample, search->device->suspects, rows), error));
        FAROUT_TRY(farout_guess_adopt(search, rank, goal, error));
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
        size_t rank =
            farout_guess_rank(search, keep * (double)sample / (double)max_size(before, 1));
        size_t wanted = rank + rank / 2;
        if (2 * wanted > sample || 2 * wanted > candidates->capacity)
            break;
        FAROUT_TRY(select_promising(search, goal, own_part(sample, device->suspects, before),
                                    wanted, error));
        FAROUT_TRY(
            farout_ring_tighten(&search->ring, device, &candidates->live, goal, ALL_ROWS, error));
        bool tied;
        FAROUT_TRY(mostly_tied(search, &tied, error));
        FAROUT_TRY(farout_guess_adopt(search, rank, goal, error));
        /* Bounds cannot say which of the rows that tie rank first. */
        if (tied)
            return guess_by_scoring(search, goal, keep, error);
        FAROUT_TRY(device->ops->screen(device, goal, error));
        FAROUT_TRY(farout_search_totals(search, &totals, error));
    }
    return FAROUT_OK;
}

farout_status farout_guess_block_outliers(struct search *search, size_t wanted, farout_error *error)
{
    struct goal goal = search->goal;
    FAROUT_TRY(farout_guess_and_screen(search, &goal, (double)wanted, error));
    FAROUT_TRY(score_sample(search, &goal, search->device->suspects, error));
    return keep_best_of_all(search, wanted, error);
}
