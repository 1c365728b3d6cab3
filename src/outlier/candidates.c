/* Keeps, selects and spills candidates. */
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
    size_t each = query_bytes(&layout), fitting = bytes / (each + sizeof *candidates->keys);
    *candidates = (struct candidates){
        .live = layout, .capacity = max_size(min_size(fitting, most), LEAST_CAPACITY)};
    farout_spill_start(&candidates->stack, job, 0);
    FAROUT_TRY(farout_comm_size(job->comm, REDUCE_MIN, &candidates->capacity, error));
    candidates->live.records = farout_allocate(job->budget, candidates->capacity, each, error);
    if (!candidates->live.records)
        return FAROUT_ERROR_MEMORY;
    return FAROUT_ALLOCATE(job->budget, candidates->keys, candidates->capacity, error);
}

void farout_candidates_close(struct candidates *candidates)
{
    farout_release(candidates->live.records);
    farout_release(candidates->keys);
    farout_spill_end(&candidates->stack);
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
    size_t kept = first;
    for (size_t i = first; i < queries->count; i++) {
        const struct query *query = query_at(queries, i);
        if (!goal_admits(goal, query->score, query->row))
            continue;
        if (kept < i)
            memcpy(query_at(queries, kept), query, query_bytes(queries));
        kept++;
    }
    queries->count = kept;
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

static int64_t stack_top(const struct candidates *candidates)
{
    return (int64_t)(candidates->spilled * query_bytes(&candidates->live));
}

farout_status farout_candidates_spill(struct candidates *candidates, size_t keep,
                                      farout_error *error)
{
    struct queries *live = &candidates->live;
    if (live->count <= keep)
        return FAROUT_OK;
    for (size_t i = keep; i < live->count; i++)
        query_restart(live, i, query_heap(live, i)[0]);
    size_t bytes = (live->count - keep) * query_bytes(live);
    spill_truncate(&candidates->stack, stack_top(candidates));
    FAROUT_TRY(farout_spill_append(&candidates->stack, query_at(live, keep), bytes, error));
    candidates->spilled += live->count - keep;
    candidates->spilled_bytes += (int64_t)bytes;
    live->count = keep;
    return FAROUT_OK;
}

farout_status farout_candidates_refill(struct candidates *candidates, const struct goal *goal,
                                       farout_error *error)
{
    while (candidates->spilled > 0 && candidates->live.count < candidates->capacity) {
        size_t first = candidates->live.count;
        struct queries added = farout_candidates_extend(candidates, candidates->spilled);
        candidates->spilled -= added.count;
        candidates->journaled = min_size(candidates->journaled, candidates->spilled);
        FAROUT_TRY(farout_spill_read(&candidates->stack, stack_top(candidates), added.records,
                                     added.count * query_bytes(&added), error));
        farout_queries_drop(&candidates->live, first, goal);
    }
    return FAROUT_OK;
}
