/* Cuts each cell's queries into tile tasks, and launches the tile on as many at a time as fit. */
#include "device/opencl/opencl.h"

/* Pairs times columns in one launch, for each of the device's processors: a fraction of a second,
 * which keeps a cancellation quick and stays under a display driver's timeout. */
#define LAUNCH_WORK 4e9

/* The tile tasks that wait for a launch. */
struct pending_tasks {
    struct opencl *opencl;
    const struct query_batch *batch;
    size_t count;
    double work, hits;     /* estimated for them */
    double hits_per_visit; /* of a query to a cell */
};

#define TILE_ARGUMENTS(opencl)                                                                     \
    ARGUMENT((opencl)->block), ARGUMENT((opencl)->search), ARGUMENT((opencl)->tasks),              \
        ARGUMENT((opencl)->probes), ARGUMENT((opencl)->cutoffs), ARGUMENT((opencl)->panels),       \
        ARGUMENT((opencl)->half_squares)

static void make_probes(struct opencl *opencl, uint32_t count)
{
    farout_queue_start_send(&opencl->queue, opencl->tasks, opencl->host.tasks,
                            count * sizeof *opencl->host.tasks);
    OPENCL_RUN(opencl, MAKE_PROBES, divide_up(count * opencl->tile, opencl->group),
               ARGUMENT(opencl->block), ARGUMENT(opencl->search), BLOCK_ROWS(opencl),
               ARGUMENT(opencl->suspects), ARGUMENT(opencl->queries), ARGUMENT(opencl->bounds),
               ARGUMENT(opencl->centres), ARGUMENT(opencl->cells), ARGUMENT(opencl->tasks),
               ARGUMENT(count), ARGUMENT(opencl->pickers), ARGUMENT(opencl->probes),
               ARGUMENT(opencl->cutoffs));
}

static void list_near(struct opencl *opencl, const struct goal *goal, size_t count)
{
    static const uint32_t START[COUNTERS] = {[FIRST_REFUSED_HIT] = UINT32_MAX};
    /* After a query's nearest cell its bound is rarely loose. Selecting takes no account of
     * which rows are earlier. */
    if (opencl->rounds == 0 && !goal->earlier &&
        metric_is_quadratic(opencl->gpu.model.chords.metric))
        OPENCL_RUN(opencl, RAISE_CUTS, count, TILE_ARGUMENTS(opencl), ARGUMENT(opencl->cells));
    farout_queue_start_send(&opencl->queue, opencl->counters, START, sizeof START);
    OPENCL_RUN(opencl, LIST_NEAR, count, TILE_ARGUMENTS(opencl), ARGUMENT(opencl->pickers),
               ARGUMENT(opencl->counters), ARGUMENT(opencl->hit_queries),
               ARGUMENT(opencl->hit_places));
}

static void add_task(struct pending_tasks *pending, struct tile_task task)
{
    const struct opencl *opencl = pending->opencl;
    size_t rows = min_size(task.to - task.from, opencl->tile + 2 * (size_t)opencl->search.margin);
    opencl->host.tasks[pending->count++] = task;
    pending->work += (double)(opencl->tile * rows * (opencl->gpu.base.columns + 2));
    pending->hits += task.count * fmin(pending->hits_per_visit, (double)rows);
}

static bool is_full(const struct pending_tasks *pending)
{
    const struct opencl *opencl = pending->opencl;
    return pending->count == opencl->task_capacity ||
           pending->hits > (double)opencl->hit_capacity ||
           pending->work > LAUNCH_WORK * (double)opencl->handle.processors;
}

/* Runs the pending tasks. Those that stop short stay pending; at least one makes progress. */
static farout_status launch(struct pending_tasks *pending, farout_error *error)
{
    struct opencl *opencl = pending->opencl;
    size_t count = pending->count;
    bool tightening = pending->batch->purpose == TIGHTEN;
    make_probes(opencl, (uint32_t)count);
    if (tightening)
        list_near(opencl, pending->batch->goal, count);
    else
        OPENCL_RUN(opencl, COUNT_NEAR, count, TILE_ARGUMENTS(opencl), ARGUMENT(opencl->pickers),
                   ARGUMENT(opencl->suspects), ARGUMENT(opencl->found), ARGUMENT(opencl->marks));
    farout_queue_start_read(&opencl->queue, opencl->host.tasks, opencl->tasks, 0,
                            count * sizeof *opencl->host.tasks);
    FAROUT_TRY(tightening ? farout_opencl_decide(opencl, pending->batch, error)
                          : opencl_wait(opencl, error));
    pending->count = 0;
    pending->work = pending->hits = 0;
    for (size_t i = 0; i < count; i++) {
        struct tile_task task = opencl->host.tasks[i];
        opencl->gpu.base.pairs += (int64_t)task.count * task.met;
        task.from += task.met;
        if (tightening && task.from < task.to)
            add_task(pending, task);
    }
    return FAROUT_OK;
}

static farout_status add_cell_tasks(struct pending_tasks *pending, uint32_t index,
                                    farout_error *error)
{
    const struct opencl *opencl = pending->opencl;
    const struct query_batch *batch = pending->batch;
    struct cell_info cell = opencl->host.cells[index];
    if (batch->purpose != TIGHTEN && (cell.radius == 0 || cell.radius == INFINITY))
        return FAROUT_OK;
    size_t rows = cell.radius == 0 ? equal_rows_needed(&batch->queries, batch->goal) : SIZE_MAX;
    bool own = batch->purpose == COUNT_IN_OWN_CELL;
    struct tile_task task = {.cell = index,
                             .first = own ? cell.first_suspect : 0,
                             .central = opencl->host.extents[index] <= opencl->central_radius,
                             .from = cell.first,
                             .to = cell.first + (uint32_t)min_size(rows, cell.count)};
    for (uint32_t left = own ? cell.suspects : opencl->host.picker_counts[index]; left > 0;
         left -= task.count, task.first += task.count) {
        while (is_full(pending))
            FAROUT_TRY(launch(pending, error));
        task.count = (uint32_t)min_size(left, opencl->tile);
        add_task(pending, task);
    }
    return FAROUT_OK;
}

farout_status farout_opencl_run_tasks(struct opencl *opencl, const struct query_batch *batch,
                                      size_t cells, farout_error *error)
{
    struct pending_tasks pending = {.opencl = opencl, .batch = batch};
    if (batch->purpose == TIGHTEN)
        pending.hits_per_visit = 2 * (double)goal_rows_needed(batch->goal) / (double)cells;
    for (uint32_t cell = 0; cell < opencl->gpu.cell_count; cell++)
        FAROUT_TRY(add_cell_tasks(&pending, cell, error));
    while (pending.count > 0)
        FAROUT_TRY(launch(&pending, error));
    return FAROUT_OK;
}
