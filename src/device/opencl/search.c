/* The steps of screening and tightening, as sequences of OpenCL kernels. */
#include "device/opencl/opencl.h"

static uint32_t rows_needed_of(const struct goal *goal)
{
    return (uint32_t)min_size(goal_rows_needed(goal), UINT32_MAX);
}

static void set_search_params(struct opencl *opencl, const struct query_batch *batch, size_t margin)
{
    const struct filter_model *model = &opencl->gpu.model;
    double radius = goal_radius(batch->goal);
    if (metric_is_quadratic(model->chords.metric))
        radius = inner_chord(&model->chords, radius);
    opencl->search = (struct search_params){.purpose = batch->purpose,
                                            .queries = (uint32_t)batch->queries.count,
                                            .first_suspect = (uint32_t)batch->first_suspect,
                                            .rows_needed = rows_needed_of(batch->goal),
                                            .margin = (uint32_t)margin,
                                            .hit_capacity = (uint32_t)opencl->hit_capacity,
                                            .product = (float)model->filter.product,
                                            .relative = (float)model->filter.relative,
                                            .absolute = (float)model->filter.absolute,
                                            .most = (float)model->chords.most,
                                            .exponent = tile_exponent(model->chords.metric),
                                            .uses_axes = opencl->gpu.has_axes};
    memcpy(&opencl->search.radius, &radius, sizeof radius);
    opencl->rounds = 0;
}

static void clear_copies(struct gpu *gpu, const struct goal *goal)
{
    struct opencl *opencl = (struct opencl *)gpu;
    uint32_t rows_needed = rows_needed_of(goal);
    int64_t last_admitted = goal->threshold.score > 0    ? -1
                            : goal->threshold.score == 0 ? goal->threshold.row
                                                         : INT64_MAX;
    OPENCL_RUN(opencl, CLEAR_COPIES, gpu->cell_count, ARGUMENT(opencl->current.rows),
               ARGUMENT(opencl->order), ARGUMENT(opencl->cells), ARGUMENT(rows_needed),
               ARGUMENT(last_admitted), ARGUMENT(opencl->marks));
}

static farout_status count_in_own_cell(struct gpu *gpu, const struct goal *goal, size_t margin,
                                       farout_error *error)
{
    struct opencl *opencl = (struct opencl *)gpu;
    struct query_batch batch = {.purpose = COUNT_IN_OWN_CELL, .goal = goal};
    set_search_params(opencl, &batch, margin);
    return farout_opencl_run_tasks(opencl, &batch, 1, error);
}

static farout_status list_suspects(struct gpu *gpu, farout_error *error)
{
    struct opencl *opencl = (struct opencl *)gpu;
    return farout_opencl_list_marked(opencl, gpu->cell_count, opencl->suspects, &gpu->base.suspects,
                                     error);
}

/* Uploads only the queries' values. Their heaps stay on the host. */
static void send_queries(struct opencl *opencl, const struct queries *queries)
{
    struct opencl_queue *queue = &opencl->queue;
    size_t corner[3] = {0}, region[3] = {queries->columns * sizeof(double), queries->count, 1};
    if (!queue->failure)
        queue->failure = farout_cl.EnqueueWriteBufferRect(
            queue->commands, opencl->queries, CL_TRUE, corner, corner, region, 0, 0,
            query_bytes(queries), 0, query_values(queries, 0), 0, NULL, NULL);
}

static void find_axes(struct gpu *gpu)
{
    struct opencl *opencl = (struct opencl *)gpu;
    float relative = (float)gpu->model.filter.relative;
    OPENCL_RUN(opencl, FIND_AXES, gpu->cell_count * divide_up(gpu->cell_count, MAX_FANOUT),
               ARGUMENT(opencl->block), ARGUMENT(relative), BLOCK_ROWS(opencl),
               ARGUMENT(opencl->origin), ARGUMENT(opencl->cells), ARGUMENT(opencl->map),
               ARGUMENT(opencl->axes));
}

static farout_status begin(struct gpu *gpu, const struct query_batch *batch, farout_error *error)
{
    struct opencl *opencl = (struct opencl *)gpu;
    size_t count = batch->queries.count;
    set_search_params(opencl, batch, UINT32_MAX);
    if (batch->purpose == TIGHTEN) {
        send_queries(opencl, &batch->queries);
    } else {
        double chord = outer_chord(&gpu->model.chords, goal_radius(batch->goal));
        union float_bits reach = {map_distance(chord, opencl->map_scale, gpu->base.columns)};
        farout_queue_fill(&opencl->queue, opencl->reaches, count * sizeof reach, reach.bits);
        farout_queue_fill(&opencl->queue, opencl->found, count * sizeof(uint32_t), 0);
    }
    OPENCL_RUN(opencl, PLAN_ROUTES,
               divide_up(count, opencl->group) * divide_up(gpu->cell_count, MAX_FANOUT),
               ARGUMENT(opencl->block), ARGUMENT(opencl->search), BLOCK_ROWS(opencl),
               ARGUMENT(opencl->suspects), ARGUMENT(opencl->queries), ARGUMENT(opencl->origin),
               ARGUMENT(opencl->map), ARGUMENT(opencl->anchors), ARGUMENT(opencl->routes));
    return opencl_wait(opencl, error);
}

static farout_status run_round(struct gpu *gpu, const struct query_batch *batch, size_t cells,
                               bool *any, farout_error *error)
{
    struct opencl *opencl = (struct opencl *)gpu;
    uint32_t wanted = (uint32_t)cells, *counts = opencl->host.picker_counts;
    *any = false;
    if (batch->purpose == TIGHTEN && !farout_opencl_send_bounds(opencl, batch))
        return FAROUT_OK;
    farout_queue_fill(&opencl->queue, opencl->picker_counts, gpu->cell_count * sizeof *counts, 0);
    OPENCL_RUN(opencl, PICK_CELLS, divide_up(batch->queries.count, opencl->group),
               ARGUMENT(opencl->block), ARGUMENT(opencl->search), ARGUMENT(wanted),
               ARGUMENT(opencl->reaches), ARGUMENT(opencl->map_radii), ARGUMENT(opencl->found),
               ARGUMENT(opencl->suspects), ARGUMENT(opencl->marks), ARGUMENT(opencl->axes),
               ARGUMENT(opencl->anchors), ARGUMENT(opencl->routes), ARGUMENT(opencl->pickers),
               ARGUMENT(opencl->picker_counts));
    queue_receive(&opencl->queue, counts, opencl->picker_counts, gpu->cell_count * sizeof *counts);
    FAROUT_TRY(opencl_wait(opencl, error));
    for (size_t cell = 0; cell < gpu->cell_count; cell++)
        *any |= counts[cell] > 0;
    FAROUT_TRY(farout_opencl_run_tasks(opencl, batch, cells, error));
    opencl->rounds++;
    return FAROUT_OK;
}

/* The heaps are already on the host, and the last round cleared the counted suspects. */
static farout_status end(struct gpu *gpu, const struct query_batch *batch, farout_error *error)
{
    (void)batch;
    return opencl_wait((struct opencl *)gpu, error);
}

const struct searching_steps farout_opencl_searching = {
    clear_copies, count_in_own_cell, list_suspects, find_axes, begin, run_round, end};
