/* The steps of a search among partitions: Orca's loop over one partition's rows, and comparing them
 * with another's.
 *
 * The papers take one row at a time. Here the rows that their own partition leaves standing go
 * on 64 at a time, and a partition of under 32 rows is compared in float64 on one thread. */
#include "metric/order.h"
#include "outlier/baselines/partitions.h"

/* The papers raise the threshold after every row. So batches start small, and the rows that their
 * own partition leaves standing go on through the others a few at a time. */
enum { FIRST_BATCH_ROWS = 256, SURVIVOR_ROWS = 64 };

/* Fills the batch with the rows at places from `first`, as far as `end` at most. */
static void start_batch(struct partitions *partitions, size_t first, size_t end)
{
    struct candidates *list = &partitions->baseline->batch;
    list->live.count = 0;
    struct queries batch = farout_candidates_extend(
        list, min_size(end - first, max_size(partitions->searched, FIRST_BATCH_ROWS)));
    partitions->searched += batch.count;
    for (size_t i = 0; i < batch.count; i++) {
        values_to_doubles(values_at_place(partitions, first + i), partitions->shape.type,
                          batch.columns, query_values(&batch, i));
        query_start(&batch, i, row_at_place(partitions, first + i));
        query_at(&batch, i)->due = (int64_t)(first + i);
    }
}

/* Removes a few queries from the batch. They are drawn at random, because scores that rise along
 * the batch would never fall below the threshold. */
static struct queries take_survivors(struct queries *batch)
{
    size_t count = min_size(batch->count, SURVIVOR_ROWS);
    for (size_t i = 0; i < count; i++, batch->count--)
        farout_queries_swap(batch, random_bits(batch->count) % batch->count, batch->count - 1);
    return queries_slice(batch, batch->count, count);
}

farout_status farout_partitions_score(struct partitions *partitions, const struct partition *own,
                                      struct neighbor_search search, farout_error *error)
{
    struct baseline_context *baseline = partitions->baseline;
    struct queries *batch = &baseline->batch.live;
    for (size_t place = own->first, end = place + own->count; place < end;) {
        start_batch(partitions, place, end);
        place += batch->count;
        FAROUT_TRY(search.in_own(search.context, own, batch, error));
        for (farout_queries_drop(batch, 0, &baseline->goal); batch->count > 0;
             farout_queries_drop(batch, 0, &baseline->goal)) {
            struct queries survivors = take_survivors(batch);
            FAROUT_TRY(search.in_others(search.context, own, &survivors, error));
            FAROUT_TRY(farout_ranking_add_queries(baseline->request->ranking, &survivors,
                                                  &baseline->goal, error));
            FAROUT_TRY(farout_monitor_check(baseline->job.monitor, error));
        }
    }
    baseline->request->stats->candidates += (int64_t)own->count;
    return farout_monitor_check(baseline->job.monitor, error);
}

size_t farout_partitions_walk(const struct partitions *partitions, const struct queries *queries,
                              size_t index, size_t first, size_t end)
{
    const struct baseline_context *baseline = partitions->baseline;
    const struct table_shape *shape = &partitions->shape;
    double *heap = query_heap(queries, index), radius = goal_radius(&baseline->goal);
    size_t pairs = 0;
    for (size_t place = first; place < end; place++) {
        if (query_goal_bound(queries, index, heap[0], &baseline->goal, radius) < 0)
            break;
        if ((int64_t)place == query_at(queries, index)->due)
            continue;
        double distance =
            keyed_distance(baseline->job.metric, shape->keys, query_values(queries, index),
                           values_at_place(partitions, place), shape->type, shape->columns);
        heap_offer(heap, NULL, queries->k, distance, 0);
        /* A mean may fall below the threshold long before the k-th distance does. */
        if (++pairs % queries->k == 0 && !query_rescore(queries, index, &baseline->goal))
            break;
    }
    /* A device needs a heap that it did not leave itself in descending order. */
    if (query_rescore(queries, index, &baseline->goal))
        query_sort(queries, index);
    return pairs;
}

farout_status farout_partitions_compare(const struct partitions *partitions,
                                        const struct partition *partition, struct queries queries,
                                        farout_error *error)
{
    struct baseline_context *baseline = partitions->baseline;
    if (partition->device && queries.count > 0)
        return partition->device->ops->tighten(partition->device, &queries, &baseline->goal,
                                               ALL_ROWS, error);
    for (size_t i = 0; i < queries.count; i++)
        baseline->request->stats->pairs += (int64_t)farout_partitions_walk(
            partitions, &queries, i, partition->first, partition->first + partition->count);
    return FAROUT_OK;
}

struct queries farout_partitions_within_reach(const struct partitions *partitions,
                                              const struct partition *node, struct queries queries)
{
    struct box_metric space = box_metric_of(partitions, 0);
    for (size_t i = queries.count; i-- > 0;) {
        const struct query *query = query_at(&queries, i);
        struct corners row = {query_values(&queries, i), query_values(&queries, i)};
        if (goal_admits(&partitions->baseline->goal, query->score, query->row) &&
            min_dist(&space, row, node->box) < query_heap(&queries, i)[0])
            continue;
        if (i < --queries.count)
            farout_queries_swap(&queries, i, queries.count);
    }
    return queries;
}

void farout_partitions_nearest_first(const struct partitions *partitions,
                                     const struct partition *own, struct scored_row *order)
{
    for (size_t i = 0; i < partitions->count; i++) {
        const struct partition *other = partitions->all[i];
        double distance =
            euclidean(own->mean, other->mean, FAROUT_FLOAT64, partitions->shape.columns);
        order[i] = (struct scored_row){other == own ? 1 : -min_real(distance, DBL_MAX), (int64_t)i};
    }
    farout_order_sort(order, partitions->count);
}
