/* The steps that the published schedules share. */
#include "outlier/baselines/context.h"

farout_status farout_rig_next_batch(struct rig *rig, farout_error *error)
{
    farout_loader_wait(rig->feed);
    rig->batch.live.count = 0;
    return farout_batches_next(&rig->batches, &rig->batch, error);
}

farout_status farout_rig_save(struct rig *rig, struct queue *queue, farout_error *error)
{
    if (rig->batch.live.count > queue_room(queue))
        return FAROUT_FAIL(error, FAROUT_ERROR_MEMORY,
                           "--algorithm %s has more candidates than the %zu that its buffer holds; "
                           "raise --buffer-rows and --memory, start from a higher threshold, or "
                           "use droid, which can empty its buffer",
                           rig->question->stats->algorithm, queue->store.capacity);
    farout_queue_push(queue, &rig->batch.live, &rig->goal);
    rig->question->stats->candidates += (int64_t)rig->batch.live.count;
    return FAROUT_OK;
}

void farout_rig_advance(struct rig *rig)
{
    const struct batches *batches = &rig->batches;
    farout_monitor_advance(rig->job.monitor, (int64_t)(batches->next - batches->first));
    if (rig->buffer.store.capacity == 0)
        return;
    struct search_stats *stats = rig->question->stats;
    size_t positions = (size_t)rig->table.shape.positions;
    for (size_t point = batches->first * BUFFER_POINTS / positions;
         point < batches->next * BUFFER_POINTS / positions; point++)
        stats->buffer[point] = (int64_t)(queue_count(&rig->buffer) + queue_count(&rig->staging));
    stats->buffered = true;
}

farout_status farout_rig_meet(struct rig *rig, const struct queries *queries,
                              struct row_source source, size_t first, size_t end,
                              farout_error *error)
{
    struct device *device = rig->list_device;
    for (; first < end && queries->count > 0; first += rig->list_rows) {
        FAROUT_TRY(farout_loader_once(device, source, first, min_size(end - first, rig->list_rows),
                                      error));
        FAROUT_TRY(device->ops->tighten(device, queries, &rig->goal, ALL_ROWS, error));
    }
    return FAROUT_OK;
}

struct listing {
    struct queries list;
    farout_type type;
};

/* The values came from the table, so narrowing them to its type again loses nothing. */
static farout_status copy_list(void *context, size_t first, const struct piece *piece,
                               farout_error *error)
{
    (void)error;
    const struct listing *listing = context;
    size_t columns = listing->list.columns;
    for (size_t i = 0; i < piece->count; i++) {
        const double *values = query_values(&listing->list, first + i);
        piece->rows[i] = query_at(&listing->list, first + i)->row;
        if (listing->type == FAROUT_FLOAT32)
            for (size_t j = 0; j < columns; j++)
                ((float *)piece->values)[i * columns + j] = (float)values[j];
        else
            for (size_t j = 0; j < columns; j++)
                ((double *)piece->values)[i * columns + j] = values[j];
    }
    return FAROUT_OK;
}

farout_status farout_rig_meet_list(struct rig *rig, const struct queries *queries,
                                   struct queries list, farout_error *error)
{
    struct listing listing = {list, rig->table.shape.type};
    return farout_rig_meet(rig, queries, (struct row_source){copy_list, &listing}, 0, list.count,
                           error);
}

farout_status farout_rig_exchange(struct rig *rig, size_t most, size_t neighbor_rows,
                                  farout_error *error)
{
    struct queries *batch = &rig->batch.live;
    for (size_t left = min_size(most, queue_count(&rig->buffer)); left > 0 && batch->count > 0;) {
        struct queries candidates = farout_queue_pop(&rig->buffer, min_size(left, neighbor_rows));
        FAROUT_TRY(farout_rig_meet_list(rig, batch, candidates, error));
        FAROUT_TRY(farout_rig_meet_list(rig, &candidates, *batch, error));
        farout_candidates_drop(&rig->batch, 0, &rig->goal);
        farout_queue_push(&rig->buffer, &candidates, &rig->goal);
        left -= candidates.count;
    }
    return FAROUT_OK;
}

static farout_status load_block(struct rig *rig, size_t block, bool more, farout_error *error)
{
    if (block == rig->block)
        return FAROUT_OK;
    struct span next =
        farout_loader_block(rig->feed, (block + 1) % farout_loader_blocks(rig->feed));
    rig->block = block;
    return farout_loader_load(rig->feed, farout_loader_block(rig->feed, block), more ? &next : NULL,
                              error);
}

/* The blocks go round in a circle, so a search starts with the one that is loaded. */
farout_status farout_rig_traverse(struct rig *rig, struct queries queries, const struct goal *goal,
                                  farout_error *error)
{
    struct device *device = rig->table_device;
    size_t blocks = farout_loader_blocks(rig->feed), start = rig->block < blocks ? rig->block : 0;
    for (size_t step = 0; step < blocks && queries.count > 0; step++) {
        FAROUT_TRY(load_block(rig, (start + step) % blocks, step + 1 < blocks, error));
        FAROUT_TRY(device->ops->tighten(device, &queries, goal, ALL_ROWS, error));
        farout_queries_drop(&queries, 0, goal);
        if (rig->last_pass)
            farout_monitor_advance(rig->job.monitor,
                                   (int64_t)farout_loader_block(rig->feed, rig->block).count);
    }
    return farout_search_enter(rig->question->ranking, &queries, &rig->goal, error);
}

farout_status farout_rig_classify(struct rig *rig, struct queries queries, farout_error *error)
{
    for (size_t i = 0; i < queries.count; i++)
        query_restart(&queries, i, query_heap(&queries, i)[0]);
    return farout_rig_traverse(rig, queries, &rig->goal, error);
}

farout_status farout_rig_refine(struct rig *rig, farout_error *error)
{
    farout_monitor_phase(rig->job.monitor, "scoring candidates", "rows",
                         rig->table.shape.positions);
    rig->last_pass = true;
    return farout_rig_classify(rig, farout_queue_flatten(&rig->buffer)->live, error);
}
