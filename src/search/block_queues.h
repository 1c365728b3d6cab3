/* For each block of a table, the queries that wait for it, in a temporary file. The file is made
 * when the first query comes, and is never much larger than the most that waited at once. */
#ifndef FAROUT_SEARCH_BLOCK_QUEUES_H
#define FAROUT_SEARCH_BLOCK_QUEUES_H

#include "device/queries.h"
#include "io/spill/spill_buffer.h"

/* A chain of pages, from the newest. All the others are full. */
struct block_queue {
    int64_t page; /* its offset in the file */
    size_t count;
};

struct block_queues {
    struct block_queue *queues;
    size_t blocks, page_records;
    size_t waiting; /* in all the queues */
    int64_t free_page;
    struct spill_buffer file;
};

/* Close the queues even if this fails. Closing also accepts queues that are all zeros. */
farout_status farout_queues_open(struct block_queues *queues, struct job *job, size_t blocks,
                                 size_t page_records, farout_error *error);
void farout_queues_close(struct block_queues *queues);
void farout_queues_clear(struct block_queues *queues);

farout_status farout_queues_push(struct block_queues *queues, size_t block, struct queries queries,
                                 farout_error *error);
/* Moves queries from the block's queue to the end of `batch`, until that holds `capacity` or the
 * queue is empty. The newest leave first. */
farout_status farout_queues_pop(struct block_queues *queues, size_t block, struct queries *batch,
                                size_t capacity, farout_error *error);

/* Shows `see` the queries of a block, a page at a time, and leaves them in the queue. `page` must
 * have room for `page_records`. */
typedef farout_status page_fn(void *context, const struct queries *page, farout_error *error);
farout_status farout_queues_read(const struct block_queues *queues, size_t block,
                                 struct queries page, page_fn *see, void *context,
                                 farout_error *error);

#endif
