/* A page starts with the offset of the next one in its chain. The free pages form a chain too. */
#include "search/block_queues.h"

#include <stdlib.h>

#define NO_PAGE ((int64_t)-1)

farout_status farout_queues_open(struct block_queues *queues, struct job *job, size_t blocks,
                                 size_t page_records, farout_error *error)
{
    *queues = (struct block_queues){.queues = calloc(blocks, sizeof *queues->queues),
                                    .blocks = blocks,
                                    .page_records = page_records,
                                    .free_page = NO_PAGE};
    farout_spill_start(&queues->file, job, 0);
    return queues->queues ? FAROUT_OK : FAROUT_FAIL_MEMORY(error);
}

void farout_queues_close(struct block_queues *queues)
{
    farout_spill_end(&queues->file);
    free(queues->queues);
}

void farout_queues_clear(struct block_queues *queues)
{
    memset(queues->queues, 0, queues->blocks * sizeof *queues->queues);
    queues->waiting = 0;
    queues->free_page = NO_PAGE;
    spill_truncate(&queues->file, 0);
}

static int64_t record_offset(int64_t page, size_t index, const struct queries *layout)
{
    return page + (int64_t)(sizeof page + index * query_bytes(layout));
}

/* The records in the newest page of a queue that is not empty. */
static size_t newest_count(const struct block_queues *queues, struct block_queue queue)
{
    return (queue.count - 1) % queues->page_records + 1;
}

/* Moves the first page of one chain to the start of another. */
static farout_status move_page(struct block_queues *queues, int64_t *from, int64_t *to,
                               farout_error *error)
{
    int64_t page = *from;
    FAROUT_TRY(farout_spill_read(&queues->file, page, from, sizeof *from, error));
    FAROUT_TRY(farout_spill_write(&queues->file, page, to, sizeof *to, error));
    *to = page;
    return FAROUT_OK;
}

static farout_status add_page(struct block_queues *queues, struct block_queue *queue,
                              const struct queries *layout, farout_error *error)
{
    if (queues->free_page != NO_PAGE)
        return move_page(queues, &queues->free_page, &queue->page, error);
    int64_t next = queue->page;
    FAROUT_TRY(farout_spill_reserve(&queues->file,
                                    (size_t)record_offset(0, queues->page_records, layout),
                                    &queue->page, error));
    return farout_spill_write(&queues->file, queue->page, &next, sizeof next, error);
}

farout_status farout_queues_push(struct block_queues *queues, size_t block, struct queries queries,
                                 farout_error *error)
{
    struct block_queue *queue = &queues->queues[block];
    for (size_t first = 0, count; first < queries.count; first += count) {
        size_t used = queue->count % queues->page_records;
        if (used == 0)
            FAROUT_TRY(add_page(queues, queue, &queries, error));
        count = min_size(queries.count - first, queues->page_records - used);
        FAROUT_TRY(farout_spill_write(&queues->file, record_offset(queue->page, used, &queries),
                                      query_at(&queries, first), count * query_bytes(&queries),
                                      error));
        queue->count += count;
        queues->waiting += count;
    }
    return FAROUT_OK;
}

farout_status farout_queues_pop(struct block_queues *queues, size_t block, struct queries *batch,
                                size_t capacity, farout_error *error)
{
    struct block_queue *queue = &queues->queues[block];
    while (queue->count > 0 && batch->count < capacity) {
        size_t used = newest_count(queues, *queue), count = min_size(used, capacity - batch->count);
        FAROUT_TRY(farout_spill_read(&queues->file, record_offset(queue->page, used - count, batch),
                                     query_at(batch, batch->count), count * query_bytes(batch),
                                     error));
        batch->count += count;
        queue->count -= count;
        queues->waiting -= count;
        if (count == used)
            FAROUT_TRY(move_page(queues, &queue->page, &queues->free_page, error));
    }
    return FAROUT_OK;
}

farout_status farout_queues_read(const struct block_queues *queues, size_t block,
                                 struct queries page, page_fn *see, void *context,
                                 farout_error *error)
{
    for (struct block_queue rest = queues->queues[block]; rest.count > 0;
         rest.count -= page.count) {
        page.count = newest_count(queues, rest);
        FAROUT_TRY(farout_spill_read(&queues->file, record_offset(rest.page, 0, &page),
                                     page.records, page.count * query_bytes(&page), error));
        FAROUT_TRY(see(context, &page, error));
        FAROUT_TRY(
            farout_spill_read(&queues->file, rest.page, &rest.page, sizeof rest.page, error));
    }
    return FAROUT_OK;
}
