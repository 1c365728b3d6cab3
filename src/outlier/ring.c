/* Passes candidates from rank to rank and back to their owner. They see one block after another, as
 * on one machine, so each goes only as far as it takes to rule it out, and no heaps need
 * merging. */
#include "outlier/ring.h"

#include "metric/order.h"

#include <string.h>

enum { BATCHES_PER_BUFFER = 4 };

farout_status farout_ring_open(struct ring *ring, const struct job *job,
                               const struct candidates *candidates, farout_error *error)
{
    *ring = (struct ring){.comm = job->comm};
    if (!ring->comm)
        return FAROUT_OK;
    size_t each = query_bytes(&candidates->live);
    ring->batch = ring->incoming = queries_slice(&candidates->live, 0, 0);
    ring->batch.records = ring->incoming.records = NULL;
    ring->capacity =
        clamp_size(LARGEST_MESSAGE / each, 1, candidates->capacity / BATCHES_PER_BUFFER);
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, ring->batch.records, ring->capacity * each, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, ring->incoming.records, ring->capacity * each, error));
    return FAROUT_ALLOCATE(job->budget, ring->keys, candidates->capacity, error);
}

void farout_ring_close(struct ring *ring)
{
    farout_release(ring->batch.records);
    farout_release(ring->incoming.records);
    farout_release(ring->keys);
}

/* ---- Tightening ---- */

/* Copies to the batch the admitted queries from `first` on, and returns where it stopped. */
static size_t fill_batch(struct ring *ring, const struct queries *queries, size_t first,
                         const struct goal *goal)
{
    struct queries *batch = &ring->batch;
    for (batch->count = 0; first < queries->count && batch->count < ring->capacity; first++) {
        const struct query *query = query_at(queries, first);
        if (goal_admits(goal, query->score, query->row))
            memcpy(query_at(batch, batch->count++), query, query_bytes(queries));
    }
    return first;
}

/* Heaps are sent sorted, since the next rank may have another kind of device. */
static farout_status shift_batch(struct ring *ring, farout_error *error)
{
    struct queries outgoing = ring->batch;
    size_t each = query_bytes(&outgoing), size = outgoing.count * each;
    for (size_t i = 0; i < outgoing.count; i++)
        query_sort(&outgoing, i);
    FAROUT_TRY(farout_comm_shift(ring->comm, outgoing.records, ring->incoming.records,
                                 ring->capacity * each, &size, error));
    ring->batch = queries_slice(&ring->incoming, 0, size / each);
    ring->incoming = outgoing;
    return FAROUT_OK;
}

/* The batch holds those of `originals` that no rank ruled out, in their order. */
static void copy_back(const struct queries *batch, struct queries originals)
{
    for (size_t i = 0, back = 0; i < originals.count; i++) {
        struct query *query = query_at(&originals, i);
        if (back < batch->count && query_at(batch, back)->row == query->row)
            memcpy(query, query_at(batch, back++), query_bytes(batch));
        else
            query->score = -INFINITY;
    }
}

static farout_status circulate(struct ring *ring, struct device *device, const struct goal *goal,
                               size_t reach, farout_error *error)
{
    for (size_t hop = 1; hop < ring->comm->ranks; hop++) {
        FAROUT_TRY(shift_batch(ring, error));
        FAROUT_TRY(device->ops->tighten(device, &ring->batch, goal, reach, error));
        farout_queries_drop(&ring->batch, 0, goal);
    }
    return shift_batch(ring, error);
}

farout_status farout_ring_tighten(struct ring *ring, struct device *device,
                                  const struct queries *queries, const struct goal *goal,
                                  size_t reach, farout_error *error)
{
    FAROUT_TRY(device->ops->tighten(device, queries, goal, reach, error));
    for (size_t first = 0, end; ring && ring->comm; first = end) {
        end = fill_batch(ring, queries, first, goal);
        bool any = ring->batch.count > 0;
        FAROUT_TRY(farout_comm_any(ring->comm, &any, error));
        if (!any)
            break;
        FAROUT_TRY(circulate(ring, device, goal, reach, error));
        copy_back(&ring->batch, queries_slice(queries, first, end - first));
    }
    return FAROUT_OK;
}

/* ---- Selecting ---- */

/* Holds the best `wanted` of the keys so far, among at most twice as many. */
struct shortlist {
    struct scored_row *keys;
    size_t count, wanted;
};

static farout_status select_keys(void *context, const void *keys, size_t count, farout_error *error)
{
    (void)error;
    struct shortlist *shortlist = context;
    for (size_t i = 0; i < count; i++) {
        if (shortlist->count == 2 * shortlist->wanted) {
            farout_order_select(shortlist->keys, shortlist->count, shortlist->wanted - 1);
            shortlist->count = shortlist->wanted;
        }
        shortlist->keys[shortlist->count++] = ((const struct scored_row *)keys)[i];
    }
    return FAROUT_OK;
}

farout_status farout_ring_select(struct ring *ring, struct candidates *candidates, size_t count,
                                 struct scored_row *key, farout_error *error)
{
    size_t own = min_size(count, candidates->live.count);
    if (own > 0)
        farout_candidates_key(candidates, own - 1);
    struct shortlist shortlist = {candidates->keys, own, count};
    if (ring->comm) {
        shortlist = (struct shortlist){ring->keys, 0, count};
        FAROUT_TRY(farout_comm_gather(ring->comm, candidates->keys, own, sizeof *candidates->keys,
                                      select_keys, &shortlist, error));
    }
    if (shortlist.count >= count) {
        farout_order_select(shortlist.keys, shortlist.count, count - 1);
        *key = shortlist.keys[count - 1];
    }
    return FAROUT_OK;
}
