/* Bounds the windows on both sides of each anchor by shifting its neighbours. The distances are
 * those of the float64 routine, so a bound can settle a tie. */
#include "outlier/discords/anchors.h"

#include "metric/metric.h"

enum { LEAST_MISSES = 4, ANCHORS_PER_EVICTION = 4, STEPS_PER_EVICTION = 1 << 14 };

/* The doubles that each worker needs, for two windows and a heap. */
static size_t workspace_size(const struct anchors *anchors)
{
    return round_up(2 * anchors->reference->shape.columns + anchors->profile->goal.k, 8);
}

farout_status farout_anchors_open(struct anchors *anchors, size_t capacity, farout_error *error)
{
    const struct job *job = anchors->profile->job;
    size_t k = anchors->profile->goal.k;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, anchors->starts, capacity, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, anchors->neighbors, capacity * k, error));
    return FAROUT_ALLOCATE(job->budget, anchors->workspace, job->threads * workspace_size(anchors),
                           error);
}

void farout_anchors_close(struct anchors *anchors)
{
    farout_release(anchors->starts);
    farout_release(anchors->neighbors);
    farout_release(anchors->workspace);
}

struct worker_state {
    const struct anchors *anchors;
    double *window, *other, *heap;
    int64_t pairs;
};

/* The score that the anchor's neighbours give to the window at `start`, or infinity if it is sure
 * to be no better than the window's bound. */
static double shifted_score(struct worker_state *state, size_t anchor, int64_t start)
{
    const struct anchors *anchors = state->anchors;
    const struct profile *profile = anchors->profile;
    const struct series *reference = anchors->reference;
    size_t k = profile->goal.k;
    const int64_t *neighbors = anchors->neighbors + anchor * k;
    int64_t shift = start - anchors->starts[anchor];
    for (size_t i = 0; i < k; i++) {
        if (neighbors[i] == INT64_MAX || !series_has(reference, neighbors[i] + shift))
            return INFINITY;
        state->heap[i] = INFINITY;
    }
    farout_series_window(profile->series, start, state->window);
    for (size_t i = 0; i < k; i++) {
        farout_series_window(reference, neighbors[i] + shift, state->other);
        double distance = metric_distance(profile->job->metric, state->window, state->other,
                                          FAROUT_FLOAT64, reference->shape.columns);
        state->pairs++;
        if (profile->goal.score == SCORE_KTH && distance >= profile->bounds[start])
            return INFINITY;
        heap_offer(state->heap, NULL, k, distance, 0);
    }
    heap_sort(state->heap, NULL, k);
    return score_of(state->heap, k, profile->goal.score);
}

static void evict_pages(const struct anchors *anchors)
{
    farout_profile_evict(anchors->profile);
    farout_series_evict(anchors->reference);
}

/* Goes from the anchor toward `end`, until it has failed to help several windows in a row. */
static farout_status propagate(struct worker_state *state, size_t anchor, int64_t end,
                               farout_error *error)
{
    const struct profile *profile = state->anchors->profile;
    int64_t from = state->anchors->starts[anchor], step = end > from ? 1 : -1;
    size_t most_misses = LEAST_MISSES + profile->series->length / 8, misses = 0;
    for (int64_t start = from + step; start != end && misses < most_misses; start += step) {
        if ((start - from) % STEPS_PER_EVICTION == 0)
            evict_pages(state->anchors);
        if (!profile_is_undecided(profile, start))
            continue;
        FAROUT_TRY(farout_monitor_check(profile->job->monitor, error));
        double bound = shifted_score(state, anchor, start);
        misses = bound < profile->bounds[start] ? 0 : misses + 1;
        profile_lower(profile, start, bound, false);
    }
    return FAROUT_OK;
}

/* Takes the windows between anchor `next` and the one before it, which no other task touches. */
static farout_status propagate_between(void *context, size_t next, size_t worker,
                                       farout_error *error)
{
    struct anchors *anchors = context;
    const struct series *series = anchors->profile->series;
    double *workspace = anchors->workspace + worker * workspace_size(anchors);
    struct worker_state state = {anchors, workspace, workspace + series->shape.columns,
                                 workspace + 2 * series->shape.columns, 0};
    int64_t low = next > 0 ? anchors->starts[next - 1] : -1;
    int64_t high = next < anchors->count ? anchors->starts[next] : series->shape.positions;
    if (next > 0)
        FAROUT_TRY(propagate(&state, next - 1, high, error));
    if (next < anchors->count)
        FAROUT_TRY(propagate(&state, next, low, error));
    anchors->pairs += state.pairs;
    if (next % ANCHORS_PER_EVICTION == 0)
        evict_pages(anchors);
    farout_monitor_advance(anchors->profile->job->monitor, high - low);
    return FAROUT_OK;
}

farout_status farout_anchors_propagate(struct anchors *anchors, farout_error *error)
{
    const struct job *job = anchors->profile->job;
    farout_monitor_phase(job->monitor, "bounding scores", "windows",
                         anchors->profile->series->shape.positions + 1);
    return farout_workers_run(job->workers, anchors->count + 1, propagate_between, anchors, error);
}
