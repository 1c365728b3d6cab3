/* Gives the default search its blocks: the table's own, or those of a partition by space if the
 * table's own leave too many candidates. */
#include "outlier/search.h"
#include "search/table_device.h"

/* A partition costs two more passes and a copy. It repays them if the screen leaves most of a
 * block, or if the load is high: the candidates that wait, for each row of a block. */
#define USELESS_SCREEN 0.5
enum { FEW_DIMENSIONS = 7, MANY_BLOCKS = 128, MOST_LOAD = 8, MOST_LOAD_OF_MANY_BLOCKS = 1 };

static farout_status open_device(struct search *search, farout_error *error)
{
    const struct outlier_request *request = search->request;
    /* How many rows pass a given score is unknown; suppose that they are rare. */
    bool by_score = request->goal.threshold.score > -INFINITY;
    double queries = by_score ? (double)request->shape.rows / 1000 : (double)request->keep;
    const struct queries *layout = &search->candidates.live;
    return request->table ? farout_table_device_open(request->job, request->table, layout, queries,
                                                     &search->device, error)
                          : farout_device_open(request->job, &request->shape, layout, queries,
                                               &search->device, error);
}

static farout_status open_loader(struct search *search, farout_error *error)
{
    const struct outlier_request *request = search->request;
    if (search->partition)
        return farout_partition_loader(search->partition, search->device, &search->loader, error);
    if (request->table)
        return farout_loader_new(request->table, search->device, &search->loader, error);
    return farout_loader_new_from(request->source, (size_t)request->shape.positions, search->device,
                                  &search->loader, error);
}

static farout_status open_blocks(struct search *search, farout_error *error)
{
    struct comm *comm = search->request->job->comm;
    FAROUT_TRY(open_device(search, error));
    FAROUT_TRY(open_loader(search, error));
    FAROUT_TRY(farout_comm_any(comm, &search->device->loose_probes, error));
    FAROUT_TRY(farout_comm_any(comm, &search->device->prefers_bulk, error));
    return farout_dispatcher_start(&search->candidates.dispatcher, search->loader,
                                   search->partition, error);
}

/* There must be room for a tenth of the rows to wait in the queues. */
static bool can_partition(const struct search *search)
{
    const struct outlier_request *request = search->request;
    double records = (double)request->shape.rows * (double)query_bytes(&search->candidates.live);
    return request->table && !search->partition && farout_loader_blocks(search->loader) > 1 &&
           farout_partition_possible(request->table, search->device, records / 10);
}

/* The device gives its memory back for the time that the copy is being made. */
static farout_status partition(struct search *search, size_t leaves, farout_error *error)
{
    const struct outlier_request *request = search->request;
    farout_loader_close(search->loader, search->device, request->stats);
    search->loader = NULL;
    search->device = NULL;
    FAROUT_TRY(farout_partition_new(request->job, request->table, leaves, request->stats,
                                    &search->partition, error));
    return open_blocks(search, error);
}

/* A search that was saved on a partition goes on with the same one, made anew. */
farout_status farout_search_open_blocks(struct search *search, farout_error *error)
{
    struct checkpoint *checkpoint = search->request->job->checkpoint;
    struct saved_layout saved = {0};
    FAROUT_TRY(open_blocks(search, error));
    if (checkpoint && can_partition(search))
        FAROUT_TRY(farout_saver_saved_layout(checkpoint, &saved, error));
    return saved.leaves > 0 ? partition(search, saved.leaves, error) : FAROUT_OK;
}

/* The load that costs about as much time as copying the rows. */
static double load_of_a_copy(size_t columns)
{
    return min_real(((double)columns + 4) / 64, USELESS_SCREEN);
}

/* With few dimensions a partition removes nearly all of the load. With more it removes a part,
 * which grows with the number of blocks. */
farout_status farout_search_partition_if_needed(struct search *search, bool *done,
                                                farout_error *error)
{
    const struct device *device = search->device;
    const struct candidates *candidates = &search->candidates;
    size_t blocks = farout_loader_blocks(search->loader);
    size_t waiting =
        candidates->live.count - search->cursor.seeds + candidates->dispatcher.queues.waiting;
    double rows = (double)max_size(device->block_rows, 1), suspects = (double)device->suspects;
    double load = ((double)waiting + suspects) / rows, slope;
    *done = false;
    if (load <= load_of_a_copy(device->columns) || 2 * search->cursor.step >= blocks ||
        !can_partition(search))
        return FAROUT_OK;
    FAROUT_TRY(farout_search_slope(search, candidates->live, &slope, error));
    *done = slope > 1.0 / FEW_DIMENSIONS || device->columns < FEW_DIMENSIONS ||
            suspects > USELESS_SCREEN * rows ||
            load > (blocks < MANY_BLOCKS ? MOST_LOAD : MOST_LOAD_OF_MANY_BLOCKS);
    if (!*done)
        return FAROUT_OK;
    farout_seeds_discard(search, slope);
    FAROUT_TRY(partition(search, farout_partition_leaves_for(blocks), error));
    farout_search_clear(search, STAGE_SCORING);
    return FAROUT_OK;
}
