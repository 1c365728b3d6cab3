/* Searches for the nearest k rows within the radius. A row that gets all k is crowded: it may have
 * more, and is searched for again with a larger k. Once the budget allows no larger, the crowded
 * rows meet the reference k rows at a time. */
#include "neighbors/radius.h"

#include "job/settings/device.h"
#include "job/settings/neighbors.h"
#include "neighbors/pair_estimate.h"
#include "search/nearest.h"
#include "table/subset.h"

enum {
    FIRST_K = 32,
    GROWTH = 8,
    MOST_K = 1 << 17,
    /* These leave room for the least batch of queries, of which a GPU holds two copies. */
    MEMORY_PER_K = 4096,
    DEVICE_MEMORY_PER_K = 16384,
    PAIRS_SHARE = 6
};

struct radius_search {
    struct job *job;
    struct tables tables;
    double radius, most_pairs;
    struct search_stats *stats;
    struct sorter *pairs;

    bool last_round; /* no row is crowded in it */
    struct row_set crowded;
    int64_t crowded_pairs; /* those that the crowded rows have at least */
    struct table *queries; /* the rows that were crowded in the round before; NULL in the first */
};

/* In a later round the queries are a table of their own, so each finds itself too. */
static farout_status take_query(struct radius_search *search, const struct queries *finished,
                                size_t index, farout_error *error)
{
    const double *distances = query_heap(finished, index);
    const int64_t *neighbors = query_neighbors(finished, index);
    int64_t row = query_at(finished, index)->row;
    int64_t itself = tables_differ(search->tables) ? NO_ROW : row;
    if (neighbors[0] != EMPTY_ENTRY && !search->last_round) {
        farout_row_set_add(&search->crowded, row);
        search->crowded_pairs += (int64_t)finished->k - 1;
        return FAROUT_OK;
    }
    for (size_t i = finished->k; i-- > 0 && neighbors[i] != EMPTY_ENTRY;)
        if (neighbors[i] != itself)
            FAROUT_TRY(
                add_pair(search->pairs, (struct row_pair){row, distances[i], neighbors[i]}, error));
    return FAROUT_OK;
}

static farout_status take_batch(void *context, const struct queries *finished, farout_error *error)
{
    struct radius_search *search = context;
    for (size_t i = 0; i < finished->count; i++)
        FAROUT_TRY(take_query(search, finished, i, error));
    double least = (double)(farout_sorter_count(search->pairs) + search->crowded_pairs);
    return least > search->most_pairs
               ? farout_pairs_refuse(search->tables, search->radius, "at least", least, error)
               : FAROUT_OK;
}

static farout_status search_for(struct radius_search *search, struct table *reference, size_t k,
                                farout_error *error)
{
    struct nearest nearest = {
        .job = search->job,
        .tables = {search->queries ? search->queries : search->tables.queries, reference},
        .k = k,
        .with_rows = true,
        .radius = &search->radius,
        .finished = take_batch,
        .context = search,
        .stats = search->stats};
    return farout_nearest(&nearest, error);
}

/* Leaves the crowded rows in `queries`, or NULL if there are none. */
static farout_status run_round(struct radius_search *search, size_t k, farout_error *error)
{
    struct tables tables = search->tables;
    bool finds_itself = tables_differ(tables) || search->queries;
    size_t others = (size_t)farout_table_shape(tables.reference).rows - !finds_itself;
    search->last_round |= k >= others;
    FAROUT_TRY(farout_row_set_open(&search->crowded, tables.queries, error));
    FAROUT_TRY(search_for(search, tables.reference, clamp_size(others, 1, k), error));
    farout_subset_free(search->queries);
    search->queries = NULL;
    if (search->crowded.count > 0)
        FAROUT_TRY(
            farout_subset_of_rows(tables.queries, &search->crowded, &search->queries, error));
    farout_row_set_close(&search->crowded);
    search->crowded_pairs = 0;
    return FAROUT_OK;
}

static farout_status search_in_parts(struct radius_search *search, size_t k, farout_error *error)
{
    struct range all = {0, farout_table_shape(search->tables.reference).positions};
    farout_status status = FAROUT_OK;
    search->last_round = true;
    for (int64_t first = 0; first < all.end && status == FAROUT_OK; first += (int64_t)k) {
        struct range range = overlap(all, first, (int64_t)k);
        struct table *part;
        status = farout_subset_of_range(search->tables.reference, range, &part, error);
        if (status == FAROUT_OK)
            status = search_for(search, part, (size_t)range_length(range), error);
        farout_subset_free(part);
    }
    return status;
}

static size_t largest_k(const struct job *job)
{
    size_t k = farout_budget_available(job->budget) / MEMORY_PER_K;
    if (job->device->memory > 0)
        k = min_size(k, job->device->memory / DEVICE_MEMORY_PER_K);
    return clamp_size(k, FIRST_K, MOST_K);
}

static farout_status find_all(struct radius_search *search, farout_error *error)
{
    size_t k = FIRST_K, most = largest_k(search->job);
    FAROUT_TRY(run_round(search, k, error));
    while (search->queries && k < most) {
        k = min_size(k * GROWTH, most);
        FAROUT_TRY(run_round(search, k, error));
    }
    return search->queries ? search_in_parts(search, k, error) : FAROUT_OK;
}

static farout_status check_estimate(const struct radius_search *search, farout_error *error)
{
    struct pair_estimate estimate;
    FAROUT_TRY(farout_pairs_estimate(search->job, search->tables, search->radius,
                                     search->most_pairs, &estimate, error));
    return estimate.least > search->most_pairs
               ? farout_pairs_refuse(search->tables, search->radius, "about", estimate.likely,
                                     error)
               : FAROUT_OK;
}

farout_status farout_radius_find(struct job *job, struct tables tables, double radius,
                                 struct sorter **pairs, struct search_stats *stats,
                                 farout_error *error)
{
    const struct neighbor_settings *settings = job->neighbors;
    FAROUT_TRY(farout_tables_check(tables, 0, error));
    double each = (double)farout_table_shape(tables.reference).rows;
    double possible = (double)farout_table_shape(tables.queries).rows *
                      (settings->k_given ? min_real(each, (double)settings->k) : each);
    struct radius_search search = {job,    tables,
                                   radius, settings->k_given ? INFINITY : settings->max_pairs,
                                   stats,  .last_round = settings->k_given};
    if (possible > search.most_pairs)
        FAROUT_TRY(check_estimate(&search, error));
    FAROUT_TRY(farout_triples_new(job, possible, PAIRS_SHARE, pairs, error));
    search.pairs = *pairs;
    farout_status status = settings->k_given ? run_round(&search, (size_t)settings->k, error)
                                             : find_all(&search, error);
    farout_row_set_close(&search.crowded);
    farout_subset_free(search.queries);
    FAROUT_TRY(status);
    FAROUT_TRY(farout_sorter_finish(*pairs, error));
    stats->spilled_bytes += farout_sorter_spilled_bytes(*pairs);
    return FAROUT_OK;
}
