/* Estimates the size of the walk by Knuth's method: follow random branches, and weigh what is met
 * by the number of choices that were passed on the way. */
#include "subspace/forecast.h"

#include "subspace/batch.h"

#include <stdatomic.h>

/* The sample is as large as these allow, in about SAMPLE_STEPS for the anchors. */
enum { FEWEST_ANCHORS = 16, MOST_ANCHORS = 4096, FEWEST_PAIRS = 2, MOST_PAIRS = 32, PROBES = 4 };
#define SAMPLE_STEPS 8e6

struct survey {
    const struct unit_index *index;
    size_t anchors, pairs;
    struct cost *costs; /* of each anchor */
    atomic_size_t next;
};

struct probe {
    struct walker walker;
    struct cost cost;
    uint64_t seed;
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
    if (solid)
        count_find(probe, weight, depth, level[1].count);
    return enough && !solid;
}

static void descend(struct probe *probe, double weight)
{
    uint32_t depth = 1;
    do {
        struct level *level = &probe->walker.levels[depth++];
        uint32_t choices = level->count - (probe->walker.shape.members - depth - 1);
        level->current = (uint32_t)(random_bits(probe->seed++) % choices);
        weight *= choices;
    } while (visit(probe, depth, weight));
}

static struct cost survey_anchor(const struct survey *survey, struct pair_batch *batch, size_t item)
{
    size_t anchor = sample_member(survey->index->shape.rows, survey->anchors, item, 0);
    farout_pair_batch_empty(batch);
    farout_pair_batch_add(batch, (uint32_t)anchor);
    struct probe probe = {walker_at(survey->index->words, batch->words, 0),
                          {.steps = (double)batch->steps},
                          random_bits(item)};
    size_t pairs = batch->plan->pair_count, sampled = min_size(pairs, survey->pairs);
    for (size_t i = 0; i < sampled; i++) {
        double weight = (double)(part_start(pairs, sampled, i + 1) - part_start(pairs, sampled, i));
        start_pair(&probe.walker, (uint32_t)sample_member(pairs, sampled, i, item));
        if (visit(&probe, 1, weight))
            for (size_t j = 0; j < PROBES; j++)
                descend(&probe, weight / PROBES);
    }
    return probe.cost;
}

static farout_status survey_anchors(void *context, size_t lane, size_t worker, farout_error *error)
{
    (void)lane, (void)worker;
    struct survey *survey = context;
    struct pair_batch batch;
    farout_status status =
        farout_pair_batch_open(&batch, survey->index, (struct batch_room){0}, error);
    for (size_t item; status == FAROUT_OK && (item = survey->next++) < survey->anchors;) {
        survey->costs[item] = survey_anchor(survey, &batch, item);
        status = farout_monitor_check(survey->index->job->monitor, error);
    }
    farout_pair_batch_close(&batch);
    return status;
}

farout_status farout_forecast(const struct unit_index *index, struct cost *cost,
                              farout_error *error)
{
    struct job *job = index->job;
    size_t rows = index->shape.rows;
    size_t affordable = (size_t)(SAMPLE_STEPS / (index->mean_load + index->shape.columns));
    struct survey survey = {
        .index = index,
        .anchors = min_size(rows, clamp_size(affordable, FEWEST_ANCHORS, MOST_ANCHORS)),
        .pairs = clamp_size(affordable, FEWEST_PAIRS, MOST_PAIRS)};
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, survey.costs, survey.anchors, error));
    size_t bytes = farout_pair_batch_bytes(index, (struct batch_room){0});
    farout_monitor_phase(job->monitor, "estimating the search", "rows", 0);
    farout_status status =
        farout_workers_run(job->workers, farout_threads_within(job, bytes, survey.anchors),
                           survey_anchors, &survey, error);
    *cost = (struct cost){0};
    for (size_t i = 0; i < survey.anchors; i++) {
        size_t weight =
            part_start(rows, survey.anchors, i + 1) - part_start(rows, survey.anchors, i);
        cost->steps += (double)weight * survey.costs[i].steps;
        cost->units += (double)weight * survey.costs[i].units;
        cost->listed += (double)weight * survey.costs[i].listed;
    }
    farout_release(survey.costs);
    return status;
}
