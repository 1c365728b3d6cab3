/* Estimates the size of the walk by Knuth's method: follow random branches, and weigh what is met
 * by the inverse of the chance of meeting it. */
#include "clustering/subspace/cost.h"

#include "clustering/subspace/pair_batch.h"

#include <math.h>
#include <stdatomic.h>

/* The sample is as large as these allow, in about SAMPLE_STEPS for the anchors. */
enum { FEWEST_ANCHORS = 16, MOST_ANCHORS = 4096, FEWEST_PAIRS = 2, MOST_PAIRS = 32, PROBES = 4 };
#define SAMPLE_STEPS 8e6

/* A deep walk is concentrated in few branches, which a small sample tends to miss. A search that
 * seems to be within the limits therefore gets a second sample, of about this size at most. */
#define SECOND_STEPS 3e7
#define SECOND_SHARE 0.1 /* of the search's own steps */
enum { SHALLOW_MEMBERS = 4 };

/* Anchors are surveyed in rounds, so that where a survey stops does not depend on the threads. */
enum { FIRST_ROUND = 2, MOST_DRAWS = 64 };

struct survey {
    const struct unit_index *index;
    struct cost limit;
    double patience;
    size_t anchors, pairs; /* the second for each anchor; a pair may be taken several times */
    struct cost *costs;    /* of each anchor */
    atomic_size_t next;
    size_t end;                  /* of the current round */
    atomic_uint_least64_t spent; /* steps that the survey itself has taken */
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
    probe->cost.units += weight * farout_choose(loose, shape.members - depth - 1);
    probe->cost.listed += weight * rows / shape.members;
}

/* Counts the work on the current row of a level. True if the walk would go on below it. */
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
    bool enough = level[1].count >= missing, solid = enough && is_solid(walker, level, missing);
    probe->cost.steps += weight * (double)walker->steps;
    probe->spent += walker->steps;
    if (solid)
        count_find(probe, weight, depth, level[1].count);
    return enough && !solid;
}

/* A row can only be followed by its later siblings, so where many rows are missing, nearly all the
 * walk lies below the first few. A probe therefore takes the earliest of several draws, and the
 * higher its number the more. */
static uint32_t draws_of(size_t probe, uint32_t missing)
{
    return (uint32_t)min_size(1 + probe * missing / PROBES, MOST_DRAWS);
}

/* The chance that `choice` is the earliest of so many draws. */
static double chance_of(uint32_t choice, uint32_t choices, uint32_t draws)
{
    double none_before = 1, all_after = 1;
    for (uint32_t i = 0; i < draws; i++) {
        none_before *= (double)(choices - choice) / choices;
        all_after *= (double)(choices - choice - 1) / choices;
    }
    return none_before - all_after;
}

/* A row is weighed by the chances of all the probes together, whichever of them met it. */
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

static struct cost survey_anchor(struct survey *survey, struct pair_batch *batch, size_t item)
{
    size_t anchor = sample_member(survey->index->shape.rows, survey->anchors, item, 0);
    farout_pair_batch_empty(batch);
    farout_pair_batch_add(batch, (uint32_t)anchor);
    struct probe probe = {walker_at(survey->index->words, batch->words, 0),
                          {.steps = (double)batch->steps},
                          random_bits(item),
                          batch->steps};
    size_t pairs = batch->plan->pair_count, sampled = min_size(pairs, survey->pairs);
    size_t repeats =
        survey->index->shape.members > SHALLOW_MEMBERS ? survey->pairs / max_size(sampled, 1) : 1;
    for (size_t i = 0; i < sampled; i++) {
        double weight = (double)(part_start(pairs, sampled, i + 1) - part_start(pairs, sampled, i));
        start_pair(&probe.walker, (uint32_t)sample_member(pairs, sampled, i, item));
        if (visit(&probe, 1, weight))
            for (size_t j = 0; j < repeats * PROBES; j++)
                descend(&probe, j % PROBES, weight / (double)repeats);
    }
    survey->spent += probe.spent;
    return probe.cost;
}

static farout_status survey_anchors(void *context, size_t lane, size_t worker, farout_error *error)
{
    (void)lane, (void)worker;
    struct survey *survey = context;
    struct pair_batch batch;
    farout_status status =
        farout_pair_batch_open(&batch, survey->index, (struct batch_room){0}, error);
    for (size_t item; status == FAROUT_OK && (item = survey->next++) < survey->end;) {
        survey->costs[item] = survey_anchor(survey, &batch, item);
        status = farout_monitor_check(survey->index->job->monitor, error);
    }
    farout_pair_batch_close(&batch);
    return status;
}

/* Surveys the anchors from `first` to the survey's end, and adds what they stand for to `cost`. */
static farout_status survey_round(struct survey *survey, size_t first, struct cost *cost,
                                  farout_error *error)
{
    struct job *job = survey->index->job;
    size_t rows = survey->index->shape.rows;
    size_t bytes = farout_pair_batch_bytes(survey->index, (struct batch_room){0});
    survey->next = first;
    FAROUT_TRY(farout_workers_run(job->workers,
                                  farout_threads_within(job, bytes, survey->end - first),
                                  survey_anchors, survey, error));
    for (size_t i = first; i < survey->end; i++) {
        size_t weight =
            part_start(rows, survey->anchors, i + 1) - part_start(rows, survey->anchors, i);
        cost->steps += (double)weight * survey->costs[i].steps;
        cost->units += (double)weight * survey->costs[i].units;
        cost->listed += (double)weight * survey->costs[i].listed;
    }
    return FAROUT_OK;
}

static farout_status run_survey(struct survey *survey, struct cost *cost, farout_error *error)
{
    *cost = (struct cost){0};
    survey->spent = survey->end = 0;
    while (survey->end < survey->anchors && !cost->is_partial) {
        size_t first = survey->end;
        survey->end = min_size(max_size(2 * first, FIRST_ROUND), survey->anchors);
        FAROUT_TRY(survey_round(survey, first, cost, error));
        double whole = (double)survey->spent * (double)survey->anchors / (double)survey->end;
        cost->is_partial = survey->end < survey->anchors && cost_exceeds(*cost, survey->limit) &&
                           whole > survey->patience;
    }
    return FAROUT_OK;
}

static farout_status run_surveys(struct survey *survey, struct cost *cost, farout_error *error)
{
    FAROUT_TRY(run_survey(survey, cost, error));
    double growth =
        min_real(SECOND_STEPS, SECOND_SHARE * cost->steps) / (1 + (double)survey->spent);
    if (survey->index->shape.members <= SHALLOW_MEMBERS || cost_exceeds(*cost, survey->limit) ||
        growth < 2)
        return FAROUT_OK;
    survey->pairs *= (size_t)growth;
    return run_survey(survey, cost, error);
}

farout_status farout_forecast(const struct unit_index *index, struct cost limit, double patience,
                              struct cost *cost, farout_error *error)
{
    struct job *job = index->job;
    size_t affordable = (size_t)(SAMPLE_STEPS / (index->mean_load + index->shape.columns));
    size_t depth = max_size(index->shape.members / SHALLOW_MEMBERS, 1);
    struct survey survey = {
        .index = index,
        .limit = limit,
        /* The sample of a shallow walk is small enough to be finished. */
        .patience = patience && depth == 1 ? INFINITY : patience,
        .anchors = min_size(index->shape.rows,
                            clamp_size(affordable / depth, FEWEST_ANCHORS, MOST_ANCHORS)),
        .pairs = max_size(min_size(affordable, MOST_PAIRS) / depth, FEWEST_PAIRS)};
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, survey.costs, survey.anchors, error));
    farout_monitor_phase(job->monitor, "estimating the search", "rows", 0);
    farout_status status = run_surveys(&survey, cost, error);
    farout_release(survey.costs);
    return status;
}
