/* Takes candidates from rank to rank and home again. They meet one block after another, as on one
 * machine, so each goes only as far as it takes to rule it out, and no heaps need merging. */
#include "outlier/ring.h"

#include "search/order.h"

#include <string.h>

enum { PARTIES_PER_BUFFER = 4 };

farout_status farout_ring_open(struct ring *ring, const struct job *job,
                               const struct candidates *candidates, farout_error *error)
{
    *ring = (struct ring){.comm = job->comm};
    if (!ring->comm)
        return FAROUT_OK;
    size_t each = query_bytes(&candidates->live);
    ring->party = ring->arriving = queries_slice(&candidates->live, 0, 0);
    ring->party.records = ring->arriving.records = NULL;
    ring->capacity =
        clamp_size(LARGEST_MESSAGE / each, 1, candidates->capacity / PARTIES_PER_BUFFER);
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, ring->party.records, ring->capacity * each, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, ring->arriving.records, ring->capacity * each, error));
    return FAROUT_ALLOCATE(job->budget, ring->keys, candidates->capacity, error);
}

void farout_ring_close(struct ring *ring)
{
    farout_release(ring->party.records);
    farout_release(ring->arriving.records);
    farout_release(ring->keys);
}

/* ---- Tightening ---- */

/* Copies to the party the admitted queries from `first` on, and returns where it stopped. */
static size_t set_out(struct ring *ring, const struct queries *queries, size_t first,
                      const struct goal *goal)
{
    struct queries *party = &ring->party;
    for (party->count = 0; first < queries->count && party->count < ring->capacity; first++) {
        const struct query *query = query_at(queries, first);
        if (goal_admits(goal, query->score, query->row))
            memcpy(query_at(party, party->count++), query, query_bytes(queries));
    }
    return first;
}

/* Heaps travel sorted, since the next rank may have another kind of device. */
static farout_status move_on(struct ring *ring, farout_error *error)
{
    struct queries leaving = ring->party;
    size_t each = query_bytes(&leaving), size = leaving.count * each;
    for (size_t i = 0; i < leaving.count; i++)
        query_sort(&leaving, i);
    FAROUT_TRY(farout_comm_shift(ring->comm, leaving.records, ring->arriving.records,
                                 ring->capacity * each, &size, error));
    ring->party = queries_slice(&ring->arriving, 0, size / each);
    ring->arriving = leaving;
    return FAROUT_OK;
}

/* The party is those of `home` that are left, in their order. */
static void come_home(const struct queries *party, struct queries home)
{
    for (size_t i = 0, back = 0; i < home.count; i++) {
        struct query *query = query_at(&home, i);
        if (back < party->count && query_at(party, back)->row == query->row)
            memcpy(query, query_at(party, back++), query_bytes(party));
        else
            query->score = -INFINITY;
    }
}

static farout_status go_round(struct ring *ring, struct device *device, const struct goal *goal,
                              size_t reach, farout_error *error)
{
    for (size_t hop = 1; hop < ring->comm->ranks; hop++) {
        FAROUT_TRY(move_on(ring, error));
        FAROUT_TRY(device->ops->tighten(device, &ring->party, goal, reach, error));
        farout_queries_drop(&ring->party, 0, goal);
    }
    return move_on(ring, error);
}

farout_status farout_ring_tighten(struct ring *ring, struct device *device,
                                  const struct queries *queries, const struct goal *goal,
                                  size_t reach, farout_error *error)
{
    FAROUT_TRY(device->ops->tighten(device, queries, goal, reach, error));
    for (size_t first = 0, end; ring && ring->comm; first = end) {
        end = set_out(ring, queries, first, goal);
        bool any = ring->party.count > 0;
        FAROUT_TRY(farout_comm_any(ring->comm, &any, error));
        if (!any)
            break;
        FAROUT_TRY(go_round(ring, device, goal, reach, error));
        come_home(&ring->party, queries_slice(queries, first, end - first));
    }
    for (size_t i = 0; reach != ALL_ROWS && i < queries->count; i++)
        query_restart(queries, i, query_heap(queries, i)[0]);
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

farout_status farout_ring_key(struct ring *ring, struct candidates *candidates, size_t count,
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
