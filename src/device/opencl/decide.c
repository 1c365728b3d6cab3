/* The host's share of tightening: the float64 distances of the pairs that the tile lists, the
 * heaps, and the bounds that go back to the device. */
#include "device/opencl/opencl.h"

enum {
    LEAST_TASK_VALUES = 1 << 15, /* fewer are not worth waking a thread for */
    OWNED_RUN = 8                /* the consecutive queries that go to one task */
};

/* In the metric; negative if the query needs no more. */
static double bound_of(const struct errand *errand, size_t query)
{
    return query_bound(&errand->queries, query_heap(&errand->queries, query)[0],
                       goal_radius(errand->goal));
}

/* As probe.cl wants it. */
static double for_tile(const struct gauges *gauges, double bound)
{
    if (bound >= 0 && metric_is_quadratic(gauges->chords.metric))
        return outer_chord(&gauges->chords, bound);
    if (bound >= 0 && gauges->chords.metric.kind == METRIC_HAMMING)
        return -lower_gauge(gauges, (struct meeting){0}, bound).cut;
    return bound;
}

static void write_bounds(struct opencl *opencl, size_t count)
{
    queue_send(&opencl->queue, opencl->bounds, opencl->host.bounds,
               count * sizeof *opencl->host.bounds);
}

bool farout_opencl_send_bounds(struct opencl *opencl, const struct errand *errand)
{
    const struct gauges *gauges = &opencl->gpu.gauges;
    float *reaches = opencl->host.reaches;
    bool any = false;
    for (size_t i = 0; i < errand->queries.count; i++) {
        bool going = (opencl->rounds == 0 || reaches[i] >= 0) &&
                     query_rescore(&errand->queries, i, errand->goal);
        double bound = going ? bound_of(errand, i) : -1;
        opencl->host.bounds[i] = for_tile(gauges, bound);
        reaches[i] = bound < 0 ? -1
                               : map_distance(outer_chord(&gauges->chords, bound),
                                              opencl->map_scale, errand->queries.columns);
        any |= bound >= 0;
    }
    write_bounds(opencl, errand->queries.count);
    queue_send(&opencl->queue, opencl->reaches, reaches, errand->queries.count * sizeof *reaches);
    return any;
}

struct deciding {
    const struct opencl *opencl;
    const struct errand *errand;
    size_t count, tasks;
};

/* Each query belongs to one task, so no heap needs a lock. */
static farout_status decide_own(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct deciding *deciding = context;
    const struct opencl *opencl = deciding->opencl;
    const struct gpu *gpu = &opencl->gpu;
    const struct queries *queries = &deciding->errand->queries;
    for (size_t i = 0; i < deciding->count; i++) {
        uint32_t query = opencl->host.indices[i];
        int64_t row = opencl->host.rows[i];
        if (query / OWNED_RUN % (uint32_t)deciding->tasks != task ||
            !goal_pairs(deciding->errand->goal, query_at(queries, query)->row, row))
            continue;
        double distance = metric_distance(gpu->gauges.chords.metric, query_values(queries, query),
                                          opencl->host.values + i * gpu->row_bytes, gpu->base.type,
                                          queries->columns);
        if (heap_offer(query_heap(queries, query), query_neighbors(queries, query), queries->k,
                       distance, row))
            opencl->host.bounds[query] = for_tile(&gpu->gauges, bound_of(deciding->errand, query));
    }
    return FAROUT_OK;
}

farout_status farout_opencl_decide(struct opencl *opencl, const struct errand *errand,
                                   farout_error *error)
{
    const struct job *job = opencl->gpu.base.job;
    uint32_t counters[COUNTERS];
    queue_receive(&opencl->queue, counters, opencl->counters, sizeof counters);
    FAROUT_TRY(opencl_wait(opencl, error));
    size_t hits = min_size(counters[RESERVED_HITS], counters[FIRST_REFUSED_HIT]);
    for (size_t first = 0, count; first < hits; first += count) {
        count = min_size(hits - first, opencl->gather_capacity);
        farout_queue_read(&opencl->queue, opencl->host.indices, opencl->hit_queries,
                          first * sizeof(uint32_t), count * sizeof(uint32_t));
        FAROUT_TRY(farout_opencl_gather_hits(opencl, first, count, error));
        size_t tasks = count * (errand->queries.columns + 16) / LEAST_TASK_VALUES;
        struct deciding deciding = {opencl, errand, count, clamp_size(tasks, 1, job->threads)};
        FAROUT_TRY(farout_workers_run(job->workers, deciding.tasks, decide_own, &deciding, error));
    }
    if (hits > 0)
        write_bounds(opencl, errand->queries.count);
    return FAROUT_OK;
}
