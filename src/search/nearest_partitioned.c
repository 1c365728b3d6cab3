/* Finds nearest rows in a partitioned reference. A query starts at the block that is nearest to it,
 * which gives it a close bound, and then meets only the blocks within that. Two rounds of the
 * blocks finish any number of queries. */
#include "search/nearest_search.h"

static farout_status meet_block(struct nearest_search *search, struct circle_step now,
                                farout_error *error)
{
    struct device *device = search->device;
    if (search->nearest->threshold)
        search->goal.threshold = *search->nearest->threshold;
    FAROUT_TRY(device->ops->tighten(device, &search->batch, &search->goal, ALL_ROWS, error));
    FAROUT_TRY(
        farout_dispatch(&search->dispatcher, &search->batch, 0, 0, &search->goal, now, error));
    FAROUT_TRY(farout_nearest_hand_over(search, error));
    search->batch.count = 0;
    return FAROUT_OK;
}

static farout_status start_own_rows(struct nearest_search *search, struct circle_step now,
                                    farout_error *error)
{
    struct device *device = search->device;
    struct queries *batch = &search->batch;
    for (size_t first = 0, count; first < device->suspects; first += count) {
        batch->count = count = equal_part(device->suspects - first, search->capacity);
        FAROUT_TRY(farout_nearest_fetch_batch(search, first, error));
        for (size_t i = 0; i < count; i++)
            query_at(batch, i)->due =
                (int64_t)(now.step + farout_loader_blocks(search->loader) - 1);
        FAROUT_TRY(meet_block(search, now, error));
    }
    return FAROUT_OK;
}

static farout_status go_round(struct nearest_search *search, bool more_follows, farout_error *error)
{
    struct dispatcher *dispatcher = &search->dispatcher;
    size_t blocks = farout_loader_blocks(search->loader);
    size_t own_steps = search->goal.foreign ? 0 : blocks;
    farout_monitor_phase(search->nearest->job->monitor, "finding neighbours", "rows",
                         2 * (int64_t)farout_loader_positions(search->loader));
    farout_monitor_expect(search->nearest->job->monitor, 0, more_follows);
    for (size_t step = 0; step < own_steps || dispatcher->queues.waiting > 0; step++) {
        struct circle_step now = {step, step % blocks};
        if (step >= own_steps && dispatcher_waiting_for(dispatcher, now.block) == 0) {
            farout_loader_skip(search->loader);
            continue;
        }
        struct span next = farout_loader_block(search->loader, (step + 1) % blocks);
        FAROUT_TRY(farout_loader_load(search->loader,
                                      farout_loader_block(search->loader, now.block),
                                      step + 2 < 2 * blocks ? &next : NULL, error));
        for (size_t left; (left = dispatcher_waiting_for(dispatcher, now.block)) > 0;) {
            FAROUT_TRY(farout_queues_pop(&dispatcher->queues, now.block, &search->batch,
                                         equal_part(left, search->capacity), error));
            FAROUT_TRY(meet_block(search, now, error));
        }
        if (step < own_steps)
            FAROUT_TRY(start_own_rows(search, now, error));
    }
    return FAROUT_OK;
}

/* Queues the rows of the queries' table up to position `end`. */
static farout_status start_foreign_rows(struct nearest_search *search, size_t end,
                                        farout_error *error)
{
    for (size_t *first = &search->cursor.first, count; *first < end; *first += count) {
        search->batch.count = count = equal_part(end - *first, search->capacity);
        FAROUT_TRY(farout_nearest_read_batch(search, error));
        FAROUT_TRY(farout_dispatch_fresh(&search->dispatcher, &search->batch, error));
    }
    return FAROUT_OK;
}

farout_status farout_nearest_on_partition(struct nearest_search *search, farout_error *error)
{
    const struct nearest *nearest = search->nearest;
    size_t total = (size_t)search->shape.positions;
    FAROUT_TRY(
        farout_dispatcher_start(&search->dispatcher, search->loader, search->partition, error));
    if (!search->goal.foreign)
        return go_round(search, nearest->more_follows, error);
    /* A sixteenth of the rows are enough to set a threshold that most of the others miss. */
    if (nearest->first_batch > 0 && nearest->first_batch < total / OUT_OF_CORE_GROWTH) {
        FAROUT_TRY(start_foreign_rows(search, total / OUT_OF_CORE_GROWTH, error));
        FAROUT_TRY(go_round(search, true, error));
    }
    FAROUT_TRY(start_foreign_rows(search, total, error));
    return go_round(search, nearest->more_follows, error);
}
