/* A group gets the search that a table would, and its pairs are then copied. A very small one is
 * searched directly, with a heap that has room for all its rows if a short one fills up. */
#include "neighbors/group_pairs.h"

#include "job/settings/neighbors.h"
#include "neighbors/duplicates.h"
#include "neighbors/pair_estimate.h"
#include "neighbors/radius.h"
#include "search/group_walk.h"

#include <pthread.h>

enum { PAIRS_SHARE = 8, SHORT_HEAP = 32, READ_PAIRS = 256 };

typedef farout_status find_fn(struct job *job, struct tables tables, double radius,
                              struct sorter **pairs, struct search_stats *stats,
                              farout_error *error);

struct pair_search {
    find_fn *find;
    struct goal goal; /* its k is the most pairs of a row, or SIZE_MAX */
    double most_pairs;
    struct tables tables;
    struct sorter *pairs;
    pthread_mutex_t lock; /* guards `pairs` */
};

/* ---- Directly ---- */

static void search_query(const struct pair_search *search, struct direct *direct, size_t index,
                         struct queries *record)
{
    struct goal goal = search->goal;
    goal.k = record->k;
    query_start(record, 0, direct->queries.rows[index]);
    query_restart(record, 0, goal.bound);
    farout_direct_tighten(direct, index, record, &goal);
}

static farout_status add_found(struct pair_search *search, const struct queries *record,
                               farout_error *error)
{
    const int64_t *neighbors = query_neighbors(record, 0);
    farout_status status = FAROUT_OK;
    bool locked = false;
    for (size_t i = 0; i < record->k && status == FAROUT_OK; i++) {
        if (neighbors[i] == EMPTY_ENTRY)
            continue;
        locked = locked || pthread_mutex_lock(&search->lock) == 0;
        struct row_pair pair = {query_at(record, 0)->row, query_heap(record, 0)[i], neighbors[i]};
        status = add_pair(search->pairs, pair, error);
    }
    if (locked)
        pthread_mutex_unlock(&search->lock);
    return status;
}

static farout_status search_directly(struct pair_search *search, const struct group_visit *visit,
                                     farout_error *error)
{
    struct direct *direct = visit->direct;
    FAROUT_TRY(farout_direct_load(direct, visit->tables, error));
    size_t most = min_size(search->goal.k, direct->reference.count);
    struct queries record = {.count = 1, .k = most, .with_rows = true};
    FAROUT_TRY(FAROUT_ALLOCATE(visit->job->budget, record.records, query_bytes(&record), error));
    farout_status status = FAROUT_OK;
    for (size_t i = 0; i < direct->queries.count && status == FAROUT_OK; i++) {
        record.k = min_size(most, SHORT_HEAP);
        search_query(search, direct, i, &record);
        if (record.k < most && *query_neighbors(&record, 0) != EMPTY_ENTRY) {
            record.k = most;
            search_query(search, direct, i, &record);
        }
        status = add_found(search, &record, error);
    }
    farout_release(record.records);
    return status;
}

/* ---- Any group ---- */

static farout_status copy_pairs(struct sorter *to, const struct sorter *from, farout_error *error)
{
    for (int64_t first = 0, total = farout_sorter_count(from); first < total; first += READ_PAIRS) {
        struct row_pair pairs[READ_PAIRS];
        size_t count = min_size((size_t)(total - first), READ_PAIRS);
        FAROUT_TRY(farout_sorter_read(from, first, count, pairs, error));
        for (size_t i = 0; i < count; i++)
            FAROUT_TRY(add_pair(to, pairs[i], error));
    }
    return FAROUT_OK;
}

static farout_status search_group(void *context, const struct group_visit *visit,
                                  farout_error *error)
{
    struct pair_search *search = context;
    if (visit->direct)
        return search_directly(search, visit, error);
    struct sorter *own = NULL;
    farout_status status =
        search->find(visit->job, visit->tables, search->goal.bound, &own, visit->stats, error);
    pthread_mutex_lock(&search->lock);
    if (status == FAROUT_OK)
        status = copy_pairs(search->pairs, own, error);
    pthread_mutex_unlock(&search->lock);
    farout_sorter_free(own);
    return status;
}

/* ---- All the groups ---- */

static farout_status check_count(void *context, struct group_round round, farout_error *error)
{
    (void)round;
    const struct pair_search *search = context;
    double found = (double)farout_sorter_count(search->pairs);
    return found > search->most_pairs
               ? farout_pairs_refuse(search->tables, search->goal.bound, "at least", found, error)
               : FAROUT_OK;
}

static farout_status search_groups(struct pair_search *search, struct job *job, double radius,
                                   struct sorter **pairs, struct search_stats *stats,
                                   farout_error *error)
{
    const struct grouping *grouping = search->tables.reference->grouping;
    search->goal.threshold = threshold_above(-INFINITY);
    search->goal.foreign = tables_differ(search->tables);
    search->goal.bounded = true;
    search->goal.bound = radius;
    double possible =
        min_real(grouping->pairs, (double)grouping->listed.rows * (double)search->goal.k);
    FAROUT_TRY(farout_triples_new(job, possible, PAIRS_SHARE, pairs, error));
    search->pairs = *pairs;

    struct group_walk walk = {job,
                              search->tables,
                              stats,
                              .context = search,
                              .small = search_group,
                              .large = search_group,
                              .end_round = check_count};
    farout_group_walk_plan(&walk, search->tables.reference->shape.columns, 1, true);
    FAROUT_TRY(farout_group_walk(&walk, error));
    FAROUT_TRY(farout_sorter_finish(*pairs, error));
    stats->spilled_bytes += farout_sorter_spilled_bytes(*pairs);
    return FAROUT_OK;
}

farout_status farout_radius_find_in_groups(struct job *job, struct tables tables, double radius,
                                           struct sorter **pairs, struct search_stats *stats,
                                           farout_error *error)
{
    const struct neighbor_settings *settings = job->neighbors;
    struct pair_search search = {farout_radius_find,
                                 {.k = settings->k_given ? (size_t)settings->k : SIZE_MAX},
                                 settings->k_given ? INFINITY : settings->max_pairs,
                                 tables,
                                 .lock = PTHREAD_MUTEX_INITIALIZER};
    struct pair_estimate estimate = {0};
    if (tables.reference->grouping->pairs > search.most_pairs)
        FAROUT_TRY(farout_pairs_estimate_in_groups(job, tables, radius, search.most_pairs,
                                                   &estimate, error));
    if (estimate.least > search.most_pairs)
        return farout_pairs_refuse(tables, radius, "about", estimate.likely, error);
    return search_groups(&search, job, radius, pairs, stats, error);
}

farout_status farout_duplicates_find_in_groups(struct job *job, struct tables tables, double radius,
                                               struct sorter **pairs, struct search_stats *stats,
                                               farout_error *error)
{
    struct pair_search search = {farout_duplicates_find,
                                 {.k = 1, .earlier = !tables_differ(tables)},
                                 INFINITY,
                                 tables,
                                 .lock = PTHREAD_MUTEX_INITIALIZER};
    return search_groups(&search, job, radius, pairs, stats, error);
}
