/* The steps of screening and tightening, as sequences of OpenCL kernels. */
#include "device/opencl/opencl.h"

static uint32_t crowd_of(const struct goal *goal)
{
    return (uint32_t)min_size(goal_crowd(goal), UINT32_MAX);
}

static void describe(struct opencl *opencl, const struct errand *errand, size_t margin)
{
    const struct gauges *gauges = &opencl->gpu.gauges;
    double radius = goal_radius(errand->goal);
    if (metric_is_quadratic(gauges->chords.metric))
        radius = inner_chord(&gauges->chords, radius);
    opencl->search = (struct search_shape){.purpose = errand->purpose,
                                           .queries = (uint32_t)errand->queries.count,
                                           .first_suspect = (uint32_t)errand->first_suspect,
                                           .crowd = crowd_of(errand->goal),
                                           .margin = (uint32_t)margin,
                                           .hit_capacity = (uint32_t)opencl->hit_capacity,
                                           .product = (float)gauges->filter.product,
                                           .relative = (float)gauges->filter.relative,
                                           .absolute = (float)gauges->filter.absolute,
                                           .most = (float)gauges->chords.most,
                                           .exponent = tile_exponent(gauges->chords.metric)};
    memcpy(&opencl->search.radius, &radius, sizeof radius);
    opencl->rounds = 0;
}

static void clear_copies(struct gpu *gpu, const struct goal *goal)
{
    struct opencl *opencl = (struct opencl *)gpu;
    uint32_t crowd = crowd_of(goal);
    int64_t last_admitted = goal->threshold.score > 0    ? -1
                            : goal->threshold.score == 0 ? goal->threshold.row
                                                         : INT64_MAX;
    OPENCL_RUN(opencl, CLEAR_COPIES, gpu->cell_count, ARGUMENT(opencl->current.rows),
               ARGUMENT(opencl->order), ARGUMENT(opencl->cells), ARGUMENT(crowd),
               ARGUMENT(last_admitted), ARGUMENT(opencl->marks));
}

static farout_status count_in_own_cell(struct gpu *gpu, const struct goal *goal, size_t margin,
                                       farout_error *error)
{
    struct opencl *opencl = (struct opencl *)gpu;
    struct errand errand = {.purpose = COUNT_IN_OWN_CELL, .goal = goal};
    describe(opencl, &errand, margin);
    return farout_opencl_travel(opencl, &errand, 1, error);
}

static farout_status list_suspects(struct gpu *gpu, farout_error *error)
{
    struct opencl *opencl = (struct opencl *)gpu;
    return farout_opencl_list_marked(opencl, gpu->cell_count, opencl->suspects, &gpu->base.suspects,
                                     error);
}

/* Only their values go to the device. */
static void send_queries(struct opencl *opencl, const struct queries *queries)
{
    struct opencl_queue *queue = &opencl->queue;
    size_t corner[3] = {0}, region[3] = {queries->columns * sizeof(double), queries->count, 1};
    if (!queue->failure)
        queue->failure = farout_cl.EnqueueWriteBufferRect(
            queue->commands, opencl->queries, CL_TRUE, corner, corner, region, 0, 0,
            query_bytes(queries), 0, query_values(queries, 0), 0, NULL, NULL);
}

static farout_status begin(struct gpu *gpu, const struct errand *errand, farout_error *error)
{
    struct opencl *opencl = (struct opencl *)gpu;
    size_t count = errand->queries.count;
    describe(opencl, errand, UINT32_MAX);
    if (errand->purpose == TIGHTEN) {
        send_queries(opencl, &errand->queries);
    } else {
        double chord = outer_chord(&gpu->gauges.chords, goal_radius(errand->goal));
        union float_bits reach = {map_distance(chord, opencl->map_scale, gpu->base.columns)};
        farout_queue_fill(&opencl->queue, opencl->reaches, count * sizeof reach, reach.bits);
        farout_queue_fill(&opencl->queue, opencl->found, count * sizeof(uint32_t), 0);
    }
    OPENCL_RUN(opencl, PLAN_ROUTES,
               divide_up(count, opencl->group) * divide_up(gpu->cell_count, MAX_FANOUT),
               ARGUMENT(opencl->block), ARGUMENT(opencl->search), BLOCK_ROWS(opencl),
               ARGUMENT(opencl->suspects), ARGUMENT(opencl->queries), ARGUMENT(opencl->origin),
               ARGUMENT(opencl->map), ARGUMENT(opencl->routes));
    return opencl_wait(opencl, error);
}

static farout_status run_round(struct gpu *gpu, const struct errand *errand, size_t cells,
                               bool *any, farout_error *error)
{
    struct opencl *opencl = (struct opencl *)gpu;
    uint32_t wanted = (uint32_t)cells, *counts = opencl->host.visitor_counts;
    *any = false;
    if (errand->purpose == TIGHTEN && !farout_opencl_send_bounds(opencl, errand))
        return FAROUT_OK;
    farout_queue_fill(&opencl->queue, opencl->visitor_counts, gpu->cell_count * sizeof *counts, 0);
    OPENCL_RUN(opencl, PICK_CELLS, divide_up(errand->queries.count, opencl->group),
               ARGUMENT(opencl->block), ARGUMENT(opencl->search), ARGUMENT(wanted),
               ARGUMENT(opencl->reaches), ARGUMENT(opencl->map_radii), ARGUMENT(opencl->found),
               ARGUMENT(opencl->suspects), ARGUMENT(opencl->marks), ARGUMENT(opencl->routes),
               ARGUMENT(opencl->visitors), ARGUMENT(opencl->visitor_counts));
    queue_receive(&opencl->queue, counts, opencl->visitor_counts, gpu->cell_count * sizeof *counts);
    FAROUT_TRY(opencl_wait(opencl, error));
    for (size_t cell = 0; cell < gpu->cell_count; cell++)
        *any |= counts[cell] > 0;
    FAROUT_TRY(farout_opencl_travel(opencl, errand, cells, error));
    opencl->rounds++;
    return FAROUT_OK;
}

/* The heaps never left the host, and the last round cleared the suspects that had counted enough.
 */
static farout_status end(struct gpu *gpu, const struct errand *errand, farout_error *error)
{
    (void)errand;
    return opencl_wait((struct opencl *)gpu, error);
}

const struct searching_steps farout_opencl_searching = {
    clear_copies, count_in_own_cell, list_suspects, begin, run_round, end};
