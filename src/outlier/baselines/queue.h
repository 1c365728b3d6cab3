/* A circular buffer of candidates: they leave at the front, and survivors return at the back. */
#ifndef FAROUT_OUTLIER_BASELINES_QUEUE_H
#define FAROUT_OUTLIER_BASELINES_QUEUE_H

#include "outlier/candidates.h"

struct queue {
    struct candidates store; /* its count is the queue's, but its records start at `head` */
    size_t head;
};

static inline size_t queue_count(const struct queue *queue)
{
    return queue->store.live.count;
}

static inline size_t queue_room(const struct queue *queue)
{
    return queue->store.capacity - queue_count(queue);
}

/* Removes and returns up to `most` of the first records: fewer where the buffer wraps around. They
 * stay valid up to and during the next push. */
struct queries farout_queue_pop(struct queue *queue, size_t most);
/* Appends the queries that the goal admits. There must be room. */
void farout_queue_push(struct queue *queue, const struct queries *queries, const struct goal *goal);

/* Moves the records to the start of the store, in some order, and returns that. */
struct candidates *farout_queue_flatten(struct queue *queue);

#endif
