/* Finds nearest rows within groups. The finished queries of a round of small groups are one
 * batch. */
#include "search/group_walk.h"
#include "search/nearest_search.h"

struct grouped_search {
    const struct nearest *nearest;
    struct goal goal;
    struct queries batch; /* its records have no values */
};

static struct nearest request_for(const struct grouped_search *search,
                                  const struct group_visit *visit)
{
    struct nearest own = *search->nearest;
    own.job = visit->job;
    own.tables = visit->tables;
    own.stats = visit->stats;
    own.more_follows = true;
    return own;
}

static farout_status append_results(void *context, const struct queries *finished,
                                    farout_error *error)
{
    (void)error;
    struct queries *results = context;
    for (size_t i = 0; i < finished->count; i++)
        query_copy_result(results, results->count++, finished, i);
    return FAROUT_OK;
}

static farout_status search_small(void *context, const struct group_visit *visit,
                                  farout_error *error)
{
    const struct grouped_search *search = context;
    struct direct *direct = visit->direct;
    if (!direct) {
        struct queries results = queries_slice(&search->batch, visit->offset, 0);
        struct nearest own = request_for(search, visit);
        own.finished = append_results;
        own.context = &results;
        return farout_nearest_ungrouped(&own, error);
    }
    FAROUT_TRY(farout_direct_load(direct, visit->tables, error));
    for (size_t i = 0; i < direct->queries.count; i++) {
        struct queries record = queries_slice(&search->batch, visit->offset + i, 1);
        query_start(&record, 0, direct->queries.rows[i]);
        farout_direct_tighten(direct, i, &record, &search->goal);
        query_sort(&record, 0);
    }
    visit->stats->candidates += (int64_t)direct->queries.count;
    return FAROUT_OK;
}

static farout_status hand_over(void *context, struct group_round round, farout_error *error)
{
    struct grouped_search *search = context;
    search->batch.count = round.offsets[round.groups];
    if (search->batch.count == 0)
        return FAROUT_OK;
    return search->nearest->finished(search->nearest->context, &search->batch, error);
}

static farout_status search_large(void *context, const struct group_visit *visit,
                                  farout_error *error)
{
    struct nearest own = request_for(context, visit);
    return farout_nearest_ungrouped(&own, error);
}

static farout_status search_groups(const struct nearest *nearest, farout_error *error)
{
    struct grouped_search search = {
        nearest, nearest_goal(nearest), {.k = nearest->k, .with_rows = nearest->with_rows}};
    struct group_walk walk = {nearest->job,          nearest->tables,       nearest->stats,
                              nearest->more_follows, .context = &search,    .small = search_small,
                              .large = search_large, .end_round = hand_over};
    farout_group_walk_plan(&walk, nearest->tables.reference->shape.columns,
                           query_bytes(&search.batch), true);
    FAROUT_TRY(FAROUT_ALLOCATE(nearest->job->budget, search.batch.records,
                               walk.round_rows * query_bytes(&search.batch), error));
    farout_status status = farout_group_walk(&walk, error);
    farout_release(search.batch.records);
    return status;
}

farout_status farout_nearest(const struct nearest *nearest, farout_error *error)
{
    return (nearest->tables.reference->grouping ? search_groups : farout_nearest_ungrouped)(nearest,
                                                                                            error);
}
