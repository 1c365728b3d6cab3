/* Estimates the size of the search tree by Knuth's method: a probe follows random branches, and
 * weights each node by the inverse of the probability of reaching it. */
#include "clustering/subspace/cost.h"

#include "clustering/subspace/pair_batch.h"

#include <math.h>
#include <stdatomic.h>

/* Within these bounds, the sample is sized so that listing its pairs takes about SAMPLE_STEPS. */
enum { MIN_ANCHORS = 16, MAX_ANCHORS = 4096, MIN_PAIRS = 2, MAX_PAIRS = 32, PROBES = 4 };
#define SAMPLE_STEPS 8e6

/* The work of a deep search lies in few branches, which a small sample tends to miss. If such a
 * search seems to be within the limits, it gets a second sample of at most about these steps. */
#define RESAMPLE_STEPS 3e7
#define RESAMPLE_FRACTION 0.1 /* of the search's own steps */
enum { SHALLOW_MEMBERS = 4 };

/* Anchors are sampled in rounds, so that where sampling stops does not depend on the threads. */
enum { FIRST_ROUND = 2, MAX_DRAWS = 64 };

struct sample {
    const struct unit_index *index;
    struct cost limit;
    double max_sample_steps;
    size_t anchors, pairs; /* pairs for each anchor; a pair may be taken several times */
    struct cost *costs;    /* of each anchor */
    atomic_size_t next;
    size_t end;                  /* of the current round */
    atomic_uint_least64_t spent; /* steps that the sampling itself has taken */
};

struct probe {
    struct walker walker;
    struct cost cost;
    uint64_t seed, spent;
};

static void count_find(struct probe *probe, double weight, uint32_t depth, uint32_t loose)
{
    struct unit_shape shape = probe->walker.shape;
    double rows = depth + 1.0 + loose;
    probe->cost.steps += weight * (shape.least + rows);
    probe->cost.units += weight * farout_binomial(loose, shape.members - depth - 1);
    probe->cost.listed += weight * rows / shape.members;
}

/* Counts the work on the current row of a level. Returns whether the search would go deeper. */
static bool visit(struct probe *probe, uint32_t depth, double weight)
{
    struct walker *walker = &probe->walker;
    struct level *level = &walker->levels[depth - 1];
    uint32_t missing = walker->shape.members - depth - 1;
    if (missing == 0) {
        count_find(probe, weight, depth, 0);
        return false;
    }
    walker->steps = 2;
    branch(walker, level);
    bool enough = level[1].count >= missing,
         solid = enough && keeps_all_columns(walker, level, missing);
    probe->cost.steps += weight * (double)walker->steps;
    probe->spent += walker->steps;
    if (solid)
        count_find(probe, weight, depth, level[1].count);
    return enough && !solid;
}

/* A row can only be followed by its later siblings, so while many rows are missing from the unit,
 * nearly all of the tree lies below the first few. A probe therefore takes the earliest of several
 * random draws, and probes with higher numbers draw more often. */
static uint32_t draws_of(size_t probe, uint32_t missing)
{
    return (uint32_t)min_size(1 + probe * missing / PROBES, MAX_DRAWS);
}

/* The probability that `choice` is the earliest of `draws` draws among `choices`. */
static double chance_of(uint32_t choice, uint32_t choices, uint32_t draws)
{
    double none_before = 1, all_after = 1;
    for (uint32_t i = 0; i < draws; i++) {
        none_before *= (double)(choices - choice) / choices;
        all_after *= (double)(choices - choice - 1) / choices;
    }
    return none_before - all_after;
}

/* Follows one probe down. A row's weight comes from the sum of all the probes' probabilities of
 * reaching it, whichever probe did. */
static void descend(struct probe *probe, size_t number, double weight)
{
    double chances[PROBES], sum;
    for (size_t i = 0; i < PROBES; i++)
        chances[i] = 1;
    uint32_t depth = 1;
    do {
        struct level *level = &probe->walker.levels[depth++];
        uint32_t missing = probe->walker.shape.members - depth - 1;
        uint32_t choices = level->count - missing;
        level->current = choices;
        for (uint32_t i = draws_of(number, missing); i > 0; i--)
            level->current =
                (uint32_t)min_size(level->current, random_bits(probe->seed++) % choices);
        sum = 0;
        for (size_t i = 0; i < PROBES; i++)
            sum += chances[i] *= chance_of(level->current, choices, draws_of(i, missing));
    } while (visit(probe, depth, weight / sum));
}

static struct cost sample_anchor(struct sample *sample, struct pair_batch *batch, size_t item)
{
    size_t anchor = sample_member(sample->index->shape.rows, sample->anchors, item, 0);
    farout_pair_batch_clear(batch);
    farout_pair_batch_add(batch, (uint32_t)anchor);
    struct probe probe = {walker_at(sample->index->words, batch->words, 0),
                          {.steps = (double)batch->steps},
                          random_bits(item),
                          batch->steps};
    size_t pairs = batch->plan->pair_count, sampled = min_size(pairs, sample->pairs);
    size_t repeats =
        sample->index->shape.members > SHALLOW_MEMBERS ? sample->pairs / max_size(sampled, 1) : 1;
    for (size_t i = 0; i < sampled; i++) {
        double weight = (double)(part_start(pairs, sampled, i + 1) - part_start(pairs, sampled, i));
        start_pair(&probe.walker, (uint32_t)sample_member(pairs, sampled, i, item));
        if (visit(&probe, 1, weight))
            for (size_t j = 0; j < repeats * PROBES; j++)
                descend(&probe, j % PROBES, weight / (double)repeats);
    }
    sample->spent += probe.spent;
    return probe.cost;
}

static farout_status sample_anchors(void *context, size_t lane, size_t worker, farout_error *error)
{
    (void)lane, (void)worker;
    struct sample *sample = context;
    struct pair_batch batch;
    farout_status status =
        farout_pair_batch_open(&batch, sample->index, (struct batch_capacity){0}, error);
    for (size_t item; status == FAROUT_OK && (item = sample->next++) < sample->end;) {
        sample->costs[item] = sample_anchor(sample, &batch, item);
        status = farout_monitor_check(sample->index->job->monitor, error);
    }
    farout_pair_batch_close(&batch);
    return status;
}

/* Samples the anchors from `first` to the round's end, and adds their weighted costs to `cost`. */
static farout_status sample_round(struct sample *sample, size_t first, struct cost *cost,
                                  farout_error *error)
{
    struct job *job = sample->index->job;
    size_t rows = sample->index->shape.rows;
    size_t bytes = farout_pair_batch_bytes(sample->index, (struct batch_capacity){0});
    sample->next = first;
    FAROUT_TRY(farout_workers_run(job->workers,
                                  farout_threads_within(job, bytes, sample->end - first),
                                  sample_anchors, sample, error));
    for (size_t i = first; i < sample->end; i++) {
        size_t weight =
            part_start(rows, sample->anchors, i + 1) - part_start(rows, sample->anchors, i);
        cost->steps += (double)weight * sample->costs[i].steps;
        cost->units += (double)weight * sample->costs[i].units;
        cost->listed += (double)weight * sample->costs[i].listed;
    }
    return FAROUT_OK;
}

static farout_status take_sample(struct sample *sample, struct cost *cost, farout_error *error)
{
    *cost = (struct cost){0};
    sample->spent = sample->end = 0;
    while (sample->end < sample->anchors && !cost->is_partial) {
        size_t first = sample->end;
        sample->end = min_size(max_size(2 * first, FIRST_ROUND), sample->anchors);
        FAROUT_TRY(sample_round(sample, first, cost, error));
        double whole = (double)sample->spent * (double)sample->anchors / (double)sample->end;
        cost->is_partial = sample->end < sample->anchors && cost_exceeds(*cost, sample->limit) &&
                           whole > sample->max_sample_steps;
    }
    return FAROUT_OK;
}

farout_status farout_cost_estimate(const struct unit_index *index, struct cost limit,
                                   double max_sample_steps, struct cost *cost, farout_error *error)
{
    struct job *job = index->job;
    size_t affordable = (size_t)(SAMPLE_STEPS / (index->mean_load + index->shape.columns));
    size_t depth = max_size(index->shape.members / SHALLOW_MEMBERS, 1);
    struct sample sample = {
        .index = index,
        .limit = limit,
        /* The sample of a shallow search is small enough to be finished. */
        .max_sample_steps = max_sample_steps && depth == 1 ? INFINITY : max_sample_steps,
        .anchors =
            min_size(index->shape.rows, clamp_size(affordable / depth, MIN_ANCHORS, MAX_ANCHORS)),
        .pairs = max_size(min_size(affordable, MAX_PAIRS) / depth, MIN_PAIRS)};
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, sample.costs, sample.anchors, error));
    farout_monitor_phase(job->monitor, "estimating the search", "rows", 0);
    farout_status status = take_sample(&sample, cost, error);
    double growth =
        min_real(RESAMPLE_STEPS, RESAMPLE_FRACTION * cost->steps) / (1 + (double)sample.spent);
    if (status == FAROUT_OK && index->shape.members > SHALLOW_MEMBERS &&
        !cost_exceeds(*cost, limit) && growth >= 2) {
        sample.pairs *= (size_t)growth;
        status = take_sample(&sample, cost, error);
    }
    farout_release(sample.costs);
    return status;
}
