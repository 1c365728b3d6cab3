/* Keeps and selects candidates. */
#include "outlier/candidates.h"

#include "metric/order.h"

#include <string.h>

enum { LEAST_CAPACITY = 4 };

static struct scored_row key_of(const struct candidates *candidates, size_t index)
{
    const struct query *query = query_at(&candidates->live, index);
    return (struct scored_row){query->score, query->row};
}

farout_status farout_candidates_open(struct candidates *candidates, struct job *job, size_t columns,
                                     size_t k, size_t most, size_t bytes, farout_error *error)
{
    struct queries layout = {.columns = columns, .k = k};
    size_t each = query_bytes(&layout), fitting = bytes / (each + sizeof *candidates->keys +
                                                           dispatcher_bytes_per_query(&layout));
    *candidates = (struct candidates){
        .live = layout, .capacity = max_size(min_size(fitting, most), LEAST_CAPACITY)};
    FAROUT_TRY(farout_comm_size(job->comm, REDUCE_MIN, &candidates->capacity, error));
    candidates->live.records = farout_allocate(job->budget, candidates->capacity, each, error);
    if (!candidates->live.records)
        return FAROUT_ERROR_MEMORY;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, candidates->keys, candidates->capacity, error));
    return farout_dispatcher_open(&candidates->dispatcher, job, &layout, candidates->capacity,
                                  error);
}

void farout_candidates_close(struct candidates *candidates)
{
    farout_release(candidates->live.records);
    farout_release(candidates->keys);
    farout_dispatcher_close(&candidates->dispatcher);
}

struct queries farout_candidates_extend(struct candidates *candidates, size_t count)
{
    size_t first = candidates->live.count;
    count = min_size(count, candidates->capacity - first);
    candidates->live.count += count;
    return queries_slice(&candidates->live, first, count);
}

void farout_queries_drop(struct queries *queries, size_t first, const struct goal *goal)
{
    size_t end = queries->count;
    queries->count = first;
    for (size_t i = first; i < end; i++)
        if (goal_admits(goal, query_at(queries, i)->score, query_at(queries, i)->row))
            queries_keep(queries, i);
}

void farout_queries_restart(struct queries queries)
{
    for (size_t i = 0; i < queries.count; i++)
        query_restart(&queries, i, query_heap(&queries, i)[0]);
}

struct scored_row farout_candidates_key(struct candidates *candidates, size_t index)
{
    for (size_t i = 0; i < candidates->live.count; i++)
        candidates->keys[i] = key_of(candidates, i);
    farout_order_select(candidates->keys, candidates->live.count, index);
    return candidates->keys[index];
}

void farout_candidates_keep_best(struct candidates *candidates, size_t count)
{
    if (count >= candidates->live.count)
        return;
    struct goal best = {.threshold = farout_candidates_key(candidates, count - 1)};
    farout_queries_drop(&candidates->live, 0, &best);
}

void farout_queries_swap(const struct queries *queries, size_t a, size_t b)
{
    char *left = (char *)query_at(queries, a);
    char *right = (char *)query_at(queries, b);
    for (size_t i = 0, bytes = query_bytes(queries); i < bytes; i += sizeof(double)) {
        char held[sizeof(double)];
        memcpy(held, left + i, sizeof held);
        memmove(left + i, right + i, sizeof held);
        memcpy(right + i, held, sizeof held);
    }
}

struct queries farout_candidates_take_best(struct candidates *candidates, size_t count)
{
    struct queries *live = &candidates->live;
    count = min_size(count, live->count);
    if (count == 0)
        return queries_slice(live, live->count, 0);
    struct scored_row last = farout_candidates_key(candidates, count - 1);
    /* Working backward keeps the taken ones in order, and so neighbours together. */
    for (size_t i = live->count; i-- > 0;)
        if (!ranks_before(last, key_of(candidates, i)))
            farout_queries_swap(live, i, --live->count);
    return queries_slice(live, live->count, count);
}
