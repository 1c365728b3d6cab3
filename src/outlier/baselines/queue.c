/* Moves records in and out of the circular buffer. */
#include "outlier/baselines/queue.h"

#include <string.h>

static struct queries front_of(const struct queue *queue, size_t most)
{
    size_t unwrapped = min_size(queue_count(queue), queue->store.capacity - queue->head);
    return queries_slice(&queue->store.live, queue->head, min_size(most, unwrapped));
}

struct queries farout_queue_pop(struct queue *queue, size_t most)
{
    struct queries front = front_of(queue, most);
    queue->head = (queue->head + front.count) % queue->store.capacity;
    queue->store.live.count -= front.count;
    return front;
}

/* Where the back runs into records that were just popped, it never overtakes the one being read. */
void farout_queue_push(struct queue *queue, const struct queries *queries, const struct goal *goal)
{
    struct queries *live = &queue->store.live;
    for (size_t i = 0; i < queries->count; i++) {
        const struct query *query = query_at(queries, i);
        if (goal_admits(goal, query->score, query->row))
            memmove(query_at(live, (queue->head + live->count++) % queue->store.capacity), query,
                    query_bytes(live));
    }
}

struct candidates *farout_queue_flatten(struct queue *queue)
{
    struct queries *live = &queue->store.live, front = front_of(queue, SIZE_MAX);
    memmove(query_at(live, live->count - front.count), front.records,
            front.count * query_bytes(live));
    queue->head = 0;
    return &queue->store;
}
