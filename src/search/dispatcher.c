/* Finds each query's next block on all the threads, and then moves the queries block by block. */
#include "search/dispatcher.h"

#include <stdlib.h>

enum { QUERIES_PER_TASK = 1024, PAGES_PER_BATCH = 16 };
#define LARGEST_PAGE (256 * KIB)

/* In place of a block. */
#define DROPPED UINT32_MAX
#define STAYS (UINT32_MAX - 1)

farout_status farout_dispatcher_open(struct dispatcher *dispatcher, struct job *job,
                                     const struct queries *layout, size_t capacity,
                                     farout_error *error)
{
    *dispatcher = (struct dispatcher){.job = job, .page = *layout};
    struct queries *page = &dispatcher->page;
    page->count =
        max_size(min_size(capacity / PAGES_PER_BATCH, LARGEST_PAGE / query_bytes(layout)), 1);
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, page->records, page->count * query_bytes(page), error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, dispatcher->blocks, capacity, error));
    return FAROUT_ALLOCATE(job->budget, dispatcher->links, capacity, error);
}

void farout_dispatcher_close(struct dispatcher *dispatcher)
{
    farout_queues_close(&dispatcher->queues);
    farout_release(dispatcher->page.records);
    farout_release(dispatcher->blocks);
    farout_release(dispatcher->links);
    free(dispatcher->heads);
}

farout_status farout_dispatcher_start(struct dispatcher *dispatcher,
                                      const struct block_loader *loader,
                                      const struct partition *partition, farout_error *error)
{
    dispatcher->loader = loader;
    dispatcher->partition = partition;
    free(dispatcher->heads);
    if (!(dispatcher->heads = calloc(farout_loader_blocks(loader), sizeof *dispatcher->heads)))
        return FAROUT_FAIL_MEMORY(error);
    farout_queues_close(&dispatcher->queues);
    return farout_queues_open(&dispatcher->queues, dispatcher->job, farout_loader_blocks(loader),
                              dispatcher->page.count, error);
}

/* ---- Choosing ---- */

struct choosing {
    const struct dispatcher *dispatcher;
    struct queries batch;
    const struct goal *goal; /* NULL for fresh queries */
    struct circle_step now;
};

/* The first of the blocks [first, end) that the query must meet, or `end`. */
static size_t first_in_range(const struct choosing *choosing, size_t index, size_t first,
                             size_t end)
{
    const struct dispatcher *dispatcher = choosing->dispatcher;
    if (!dispatcher->partition || first == end)
        return first;
    size_t limit = farout_loader_block(dispatcher->loader, end).first;
    size_t position =
        farout_partition_next(dispatcher->partition, query_values(&choosing->batch, index),
                              query_heap(&choosing->batch, index)[0],
                              farout_loader_block(dispatcher->loader, first).first, limit);
    return position == limit ? end : farout_loader_block_at(dispatcher->loader, position);
}

static uint32_t next_block(const struct choosing *choosing, size_t index)
{
    const struct queries *batch = &choosing->batch;
    struct query *query = query_at(batch, index);
    if (!goal_admits(choosing->goal, query->score, query->row))
        return DROPPED;
    size_t blocks = choosing->dispatcher->queues.blocks, first = choosing->now.block + 1;
    size_t left = query_bound(batch, query_heap(batch, index)[0], 0) < 0
                      ? 0
                      : (size_t)query->due - choosing->now.step;
    size_t end = min_size(first + left, blocks),
           block = first_in_range(choosing, index, first, end);
    if (block == end) {
        end = first + left - end;
        block = first_in_range(choosing, index, 0, end);
    }
    if (block < end)
        return (uint32_t)block;
    query->due = (int64_t)choosing->now.step;
    return STAYS;
}

static uint32_t nearest_block(const struct choosing *choosing, size_t index)
{
    const struct dispatcher *dispatcher = choosing->dispatcher;
    size_t block = farout_loader_block_at(
        dispatcher->loader,
        farout_partition_locate(dispatcher->partition, query_values(&choosing->batch, index)));
    query_at(&choosing->batch, index)->due = (int64_t)(block + dispatcher->queues.blocks - 1);
    return (uint32_t)block;
}

static farout_status choose_some(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct choosing *choosing = context;
    size_t end = min_size((task + 1) * QUERIES_PER_TASK, choosing->batch.count);
    for (size_t i = task * QUERIES_PER_TASK; i < end; i++)
        choosing->dispatcher->blocks[i] =
            choosing->goal ? next_block(choosing, i) : nearest_block(choosing, i);
    return FAROUT_OK;
}

static farout_status choose_blocks(struct choosing choosing, farout_error *error)
{
    return farout_workers_run(choosing.dispatcher->job->workers,
                              divide_up(choosing.batch.count, QUERIES_PER_TASK), choose_some,
                              &choosing, error);
}

/* ---- Moving ---- */

static farout_status fill_queue(struct dispatcher *dispatcher, const struct queries *batch,
                                size_t block, farout_error *error)
{
    for (uint32_t *link = &dispatcher->heads[block]; *link != 0;) {
        struct queries page = queries_slice(&dispatcher->page, 0, 0);
        for (; *link != 0 && page.count < dispatcher->page.count;
             *link = dispatcher->links[*link - 1])
            memcpy(query_at(&page, page.count++), query_at(batch, *link - 1), query_bytes(batch));
        FAROUT_TRY(farout_queues_push(&dispatcher->queues, block, page, error));
    }
    return FAROUT_OK;
}

/* Queries keep their order, so those that lie close together still come together. A link is an
 * index plus 1, and 0 ends a list. */
static farout_status fill_queues(struct dispatcher *dispatcher, const struct queries *batch,
                                 farout_error *error)
{
    for (size_t i = batch->count; i-- > 0;)
        if (dispatcher->blocks[i] < STAYS) {
            dispatcher->links[i] = dispatcher->heads[dispatcher->blocks[i]];
            dispatcher->heads[dispatcher->blocks[i]] = (uint32_t)i + 1;
        }
    for (size_t block = 0; block < dispatcher->queues.blocks; block++)
        FAROUT_TRY(fill_queue(dispatcher, batch, block, error));
    int64_t bytes = (int64_t)(dispatcher->queues.waiting * query_bytes(batch));
    if (bytes > dispatcher->spilled_bytes)
        dispatcher->spilled_bytes = bytes;
    return FAROUT_OK;
}

farout_status farout_dispatch(struct dispatcher *dispatcher, struct queries *batch, size_t first,
                              size_t keep, const struct goal *goal, struct circle_step now,
                              farout_error *error)
{
    struct queries some = queries_from(batch, first);
    FAROUT_TRY(choose_blocks((struct choosing){dispatcher, some, goal, now}, error));
    uint32_t *blocks = dispatcher->blocks;
    size_t following = (now.block + 1) % dispatcher->queues.blocks;
    for (size_t i = 0, kept = first; i < some.count && kept < keep; i++)
        if (blocks[i] == following) {
            blocks[i] = STAYS;
            kept++;
        }
    FAROUT_TRY(fill_queues(dispatcher, &some, error));
    batch->count = first;
    for (size_t i = 0; i < some.count; i++)
        if (blocks[i] == STAYS)
            queries_keep(batch, first + i);
    return FAROUT_OK;
}

farout_status farout_dispatch_fresh(struct dispatcher *dispatcher, struct queries *batch,
                                    farout_error *error)
{
    FAROUT_TRY(choose_blocks((struct choosing){.dispatcher = dispatcher, .batch = *batch}, error));
    FAROUT_TRY(fill_queues(dispatcher, batch, error));
    batch->count = 0;
    return FAROUT_OK;
}
