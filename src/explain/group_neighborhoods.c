/* Finds the neighbourhoods in each group that has outliers as in a table of its own, and copies
 * them to their places in the whole ranking. */
#include "explain/group_neighborhoods.h"

#include "search/group_walk.h"

#include <pthread.h>

enum { READ_ROWS = 256, SLOTS_PER_OUTLIER = 2 };

/* A slot of the hash table that has the outliers by row. */
struct slot {
    int64_t row, entry; /* the entry counts from 1, and is 0 in a vacant slot */
};

struct collection {
    struct neighborhoods *all;
    const struct ranking *ranking;
    struct mapped_array slots;
    pthread_mutex_t lock; /* guards `all` and the next two */
    struct member *members;
    double *row; /* the values, and then the point */
};

static struct slot *slot_for(const struct collection *collection, int64_t row)
{
    struct slot *slots = collection->slots.items;
    size_t size = SLOTS_PER_OUTLIER * collection->all->count,
           at = random_bits((uint64_t)row) % size;
    while (slots[at].entry > 0 && slots[at].row != row)
        at = (at + 1) % size;
    return &slots[at];
}

static farout_status index_outliers(struct collection *collection, farout_error *error)
{
    const struct job *job = collection->all->job;
    size_t total = collection->all->count;
    FAROUT_TRY(farout_mapped_array_open(&collection->slots, job, SLOTS_PER_OUTLIER * total,
                                        sizeof(struct slot),
                                        farout_budget_available(job->budget) / 8, error));
    for (size_t first = 0; first < total; first += READ_ROWS) {
        struct scored_row entries[READ_ROWS];
        size_t count = min_size(total - first, READ_ROWS);
        FAROUT_TRY(farout_monitor_check(job->monitor, error));
        FAROUT_TRY(farout_ranking_read(collection->ranking, (int64_t)first, count, entries, error));
        for (size_t i = 0; i < count; i++)
            *slot_for(collection, entries[i].row) =
                (struct slot){entries[i].row, (int64_t)(first + i + 1)};
        farout_mapped_array_evict(&collection->slots);
    }
    return FAROUT_OK;
}

/* ---- One group ---- */

static farout_status rank_own(const struct collection *collection, const struct table *queries,
                              struct ranking *own, farout_error *error)
{
    for (int64_t first = 0; first < queries->shape.rows; first += READ_ROWS) {
        struct grouped_row starts[READ_ROWS];
        size_t count = min_size((size_t)(queries->shape.rows - first), READ_ROWS);
        FAROUT_TRY(farout_monitor_check(queries->job->monitor, error));
        FAROUT_TRY(farout_sorter_read_starts(queries->group.sorted, queries->group.first + first,
                                             count, starts, error));
        for (size_t i = 0; i < count; i++) {
            struct scored_row outlier;
            int64_t entry = slot_for(collection, starts[i].row)->entry;
            if (entry == 0)
                continue;
            FAROUT_TRY(farout_ranking_read(collection->ranking, entry - 1, 1, &outlier, error));
            FAROUT_TRY(farout_ranking_add(own, outlier, error));
        }
        farout_mapped_array_evict(&collection->slots);
    }
    return farout_ranking_finish(own, error);
}

static farout_status copy_neighborhood(struct collection *collection,
                                       const struct neighborhoods *own, size_t index,
                                       farout_error *error)
{
    struct neighborhoods *all = collection->all;
    struct member *members = collection->members;
    double *point = all->point_columns ? collection->row + all->width : NULL;
    FAROUT_TRY(farout_neighborhoods_members(own, index, 1, members, error));
    for (struct member *member = members; member <= members + all->k; member++) {
        FAROUT_TRY(farout_neighborhoods_row(own, member->offset, collection->row, point, error));
        member->offset = all->saved_rows.size;
        FAROUT_TRY(farout_spill_append(&all->saved_rows, collection->row,
                                       (all->width + all->point_columns) * sizeof(double), error));
    }
    int64_t entry = slot_for(collection, members->row)->entry - 1;
    return farout_spill_write(&all->members, entry * (int64_t)members_bytes(all), members,
                              members_bytes(all), error);
}

static farout_status find_and_copy(struct collection *collection, const struct group_visit *visit,
                                   const struct ranking *ranking, farout_error *error)
{
    struct neighborhoods own;
    struct row_locator locator = {.table = visit->tables.queries};
    farout_status status = farout_neighborhoods_find(&own, visit->job, visit->tables, ranking,
                                                     &locator, 0, visit->stats, error);
    pthread_mutex_lock(&collection->lock);
    for (size_t i = 0; i < own.count && status == FAROUT_OK; i++)
        status = copy_neighborhood(collection, &own, i, error);
    pthread_mutex_unlock(&collection->lock);
    farout_neighborhoods_end(&own);
    return status;
}

static farout_status visit_group(void *context, const struct group_visit *visit,
                                 farout_error *error)
{
    struct collection *collection = context;
    const struct table *queries = visit->tables.queries;
    size_t most = min_size(collection->all->count, (size_t)queries->shape.rows);
    struct ranking *own;
    farout_status status = farout_ranking_new(
        visit->job, (int64_t)most, farout_budget_available(visit->job->budget) / 16, &own, error);
    if (status == FAROUT_OK)
        status = rank_own(collection, queries, own, error);
    if (status == FAROUT_OK && farout_ranking_count(own) > 0)
        status = find_and_copy(collection, visit, own, error);
    farout_ranking_free(own);
    return status;
}

/* ---- All of them ---- */

static farout_status collect(struct collection *collection, struct search_stats *stats,
                             farout_error *error)
{
    struct neighborhoods *all = collection->all;
    struct budget *budget = all->job->budget;
    FAROUT_TRY(index_outliers(collection, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, collection->members, all->k + 1, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, collection->row, all->width + all->point_columns, error));
    FAROUT_TRY(
        farout_spill_reserve(&all->members, all->count * members_bytes(all), &(int64_t){0}, error));
    struct group_walk walk = {all->job,
                              all->tables,
                              stats,
                              .context = collection,
                              .small = visit_group,
                              .large = visit_group};
    farout_group_walk_plan(&walk, all->tables.reference->shape.columns, 1, false);
    return farout_group_walk(&walk, error);
}

farout_status farout_neighborhoods_add_groups(struct neighborhoods *neighborhoods,
                                              const struct ranking *ranking,
                                              struct search_stats *stats, farout_error *error)
{
    struct collection collection = {neighborhoods, ranking, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct search_stats own = {0};
    neighborhoods->count = (size_t)farout_ranking_count(ranking);
    if (neighborhoods->job->table->per_group)
        neighborhoods->point_columns = neighborhoods->tables.reference->shape.columns;
    farout_status status = neighborhoods->count > 0 ? collect(&collection, &own, error) : FAROUT_OK;
    search_stats_add_work(stats, &own);
    farout_mapped_array_close(&collection.slots);
    farout_release(collection.members);
    farout_release(collection.row);
    return status;
}
