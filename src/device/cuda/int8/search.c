/* The searches go through the places in rounds, each longer than the last. Between two, the limits
 * fall and the queries that are finished leave, so most queries meet only a small part of the
 * block. */
#include "device/cuda/int8/state.h"

enum {
    FIRST_LISTED_PLACES = 32,
    FIRST_COUNTED_PLACES = 8 * TILE_PLACES,
    MOST_ROUND_PLACES = 1 << 18,
    LEAST_PART = 16 /* a partial search meets at least one row in so many, which takes no time */
};

/* A twentieth of a second on an H100, after which a run can stop. */
#define LAUNCH_PRODUCTS 0x1p45

/* The queries to give one launch: a multiple of what keeps every processor busy, if there is
 * room. */
static size_t launch_queries(const struct int8_cuda *cuda, double most, size_t places)
{
    size_t round = cuda->handle.processors * SLAB_ROWS;
    double products = LAUNCH_PRODUCTS * (double)cuda->handle.processors / 132;
    size_t count = (size_t)min_real(most, products / (double)(places * cuda->block.depth));
    return count >= round ? count / round * round : max_size(count / SLAB_ROWS, 1) * SLAB_ROWS;
}

/* ---- The screen ---- */

static farout_status count_round(struct int8_cuda *cuda, float limit, size_t first, size_t end,
                                 farout_error *error)
{
    size_t suspects = cuda->base.suspects,
           most = launch_queries(cuda, (double)cuda->batch_capacity, end - first);
    for (size_t done = 0; done < suspects; done += most) {
        struct query_set set = {cuda->batch.encoded, .members = cuda->suspects + done};
        set.encoded.count = (uint32_t)min_size(most, suspects - done);
        farout_int8_encode(&cuda->block, &set);
        farout_int8_count(&cuda->block, &set,
                          (struct tile_range){0, set.encoded.count, (uint32_t)first, (uint32_t)end},
                          limit, cuda->counts, (uint32_t)cuda->handle.processors);
        FAROUT_TRY(int8_copy(cuda, NULL, NULL, 0, error));
    }
    cuda->base.pairs += (int64_t)(suspects * (end - first));
    return FAROUT_OK;
}

farout_status farout_cuda_int8_screen(struct device *device, const struct goal *goal,
                                      farout_error *error)
{
    struct int8_cuda *cuda = (struct int8_cuda *)device;
    double radius = int8_inner(&cuda->block.units, goal_radius(goal));
    size_t places = radius > 0 ? cuda->block.rows.count : 0;
    cudaMemsetAsync(cuda->counts, 0, places * sizeof *cuda->counts, cuda->block.stream);
    for (size_t first = 0, end; first < places && device->suspects > 0; first = end) {
        end = min_size(first + clamp_size(round_up(first / 3, TILE_PLACES), FIRST_COUNTED_PLACES,
                                          MOST_ROUND_PLACES),
                       places);
        FAROUT_TRY(count_round(cuda, int8_limit(radius, INT8_SURELY), first, end, error));
        farout_int8_keep_sparse(&cuda->block, cuda->suspects, (uint32_t)device->suspects,
                                cuda->counts, (uint32_t)goal_rows_needed(goal), cuda->kept);
        FAROUT_TRY(read_kept(cuda, &device->suspects, error));
    }
    return FAROUT_OK;
}

/* ---- Neighbours ---- */

/* Enters the range's pairs in the heaps. One that lists more than there is room for is halved. */
// NOLINTNEXTLINE(misc-no-recursion)
static farout_status enter_range(struct int8_cuda *cuda, const struct query_set *set,
                                 const struct goal *goal, struct tile_range range,
                                 farout_error *error)
{
    const struct pair_list *list = &cuda->list;
    uint32_t most_listed = 0;
    farout_int8_list(&cuda->block, set, range, list);
    farout_int8_enter(&cuda->block, set, goal, list);
    FAROUT_TRY(
        int8_copy(cuda, &most_listed, &list->counts[list->regions], sizeof most_listed, error));
    if (most_listed <= list->region_pairs)
        return FAROUT_OK;
    struct tile_range later = range;
    uint32_t slabs = (uint32_t)divide_up(range.end_query - range.first_query, SLAB_ROWS);
    if (slabs > list->regions || range.end - range.first == 1)
        later.first_query = range.end_query = range.first_query + slabs / 2 * SLAB_ROWS;
    else
        later.first = range.end = range.first + (range.end - range.first) / 2;
    FAROUT_TRY(enter_range(cuda, set, goal, range, error));
    return enter_range(cuda, set, goal, later, error);
}

static size_t round_end(size_t first, size_t places)
{
    return min_size(first + clamp_size(first, FIRST_LISTED_PLACES, MOST_ROUND_PLACES), places);
}

/* A round that doubles the rows that a query has met lists about k of them, and some near
 * misses. */
static farout_status enter_round(struct int8_cuda *cuda, const struct query_set *set,
                                 const struct goal *goal, size_t queries, size_t first, size_t end,
                                 farout_error *error)
{
    double room = (double)cuda->list.regions * cuda->list.region_pairs;
    size_t most =
        launch_queries(cuda, room / (double)(4 * goal->k + FIRST_LISTED_PLACES), end - first);
    for (size_t done = 0; done < queries; done += most) {
        struct tile_range range = {(uint32_t)done, (uint32_t)min_size(done + most, queries),
                                   (uint32_t)first, (uint32_t)end};
        FAROUT_TRY(enter_range(cuda, set, goal, range, error));
    }
    return FAROUT_OK;
}

static farout_status tighten_batch(struct int8_cuda *cuda, const struct queries *queries,
                                   const struct goal *goal, size_t places, farout_error *error)
{
    struct query_set set = cuda->batch;
    set.members = cuda->members;
    set.records.count = queries->count;
    FAROUT_TRY(int8_copy(cuda, set.records.records, queries->records,
                         queries->count * query_bytes(queries), error));
    set.encoded.count = UINT32_MAX;
    for (size_t first = 0, live; first < places; first = round_end(first, places)) {
        farout_int8_keep_admitted(&cuda->block, cuda->members, &set.records, goal, cuda->kept);
        FAROUT_TRY(read_kept(cuda, &live, error));
        if (live == 0)
            break;
        if (live < set.encoded.count) {
            set.encoded.count = (uint32_t)live;
            farout_int8_encode(&cuda->block, &set);
        }
        FAROUT_TRY(enter_round(cuda, &set, goal, live, first, round_end(first, places), error));
        cuda->base.pairs += (int64_t)(live * (round_end(first, places) - first));
    }

    struct queries results = queries_slice(&cuda->results, 0, queries->count);
    farout_int8_finish(&cuda->block, &set.records, NULL, goal, &results);
    FAROUT_TRY(int8_copy(cuda, cuda->host_results.records, results.records,
                         results.count * query_bytes(&results), error));
    for (size_t i = 0; i < queries->count; i++)
        query_copy_result(queries, i, &cuda->host_results, i);
    return FAROUT_OK;
}

farout_status farout_cuda_int8_tighten(struct device *device, const struct queries *queries,
                                       const struct goal *goal, size_t reach, farout_error *error)
{
    struct int8_cuda *cuda = (struct int8_cuda *)device;
    size_t places = clamp_size(reach, cuda->block.rows.count / LEAST_PART, cuda->block.rows.count);
    for (size_t first = 0; first < queries->count; first += cuda->batch_capacity) {
        struct queries batch =
            queries_slice(queries, first, min_size(cuda->batch_capacity, queries->count - first));
        FAROUT_TRY(tighten_batch(cuda, &batch, goal, places, error));
    }
    return FAROUT_OK;
}

/* A round pairs each place with those a certain number further on. */
farout_status farout_cuda_int8_join(struct device *device, const struct goal *goal,
                                    farout_error *error)
{
    struct int8_cuda *cuda = (struct int8_cuda *)device;
    size_t places = cuda->block.rows.count, reported = 0;
    struct query_set set = cuda->batch;
    set.encoded = cuda->block.rows;
    set.records.count = places;
    cuda->joined_goal = *goal;
    farout_int8_fetch(&cuda->block, NULL, 0, 0, 0, &set.records);
    if (goal->bounded)
        farout_int8_bound_all(&cuda->block, &set, goal->bound);
    double all_pairs = (double)places * ((double)places - 1) / 2;
    for (size_t first = 1, end; first < places; first = end) {
        end = round_end(first, places);
        FAROUT_TRY(enter_round(cuda, &set, goal, places - first, first, end, error));
        device->pairs += (int64_t)((end - first) * (2 * places - first - end + 1) / 2);
        size_t done = (size_t)((double)device->pairs / all_pairs * (double)device->block_rows);
        farout_monitor_advance(device->job->monitor, (int64_t)(done - reported));
        reported = done;
    }
    return FAROUT_OK;
}
