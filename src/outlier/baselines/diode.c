/* DIODE: Orca's pruning over a table in memory, partition by partition. A row searches its own
 * partition first. The four optimisations rank and prune the partitions, both in the search for
 * outliers and in that for neighbours.
 *
 * Unlike the paper's, the partitions come from repeated 4-means, and ROCN orders them by the
 * distance between their means, once for all the rows of a partition. See also
 * partition_search.c. */
#include "metric/order.h"
#include "outlier/baselines/partitions.h"

struct diode {
    struct baseline_context *baseline;
    unsigned optimizations;
    struct chords chords;
    struct partitions partitions;
    /* Two orders of the partitions. An entry's row is a partition's index. */
    struct scored_row *outlier_order, *neighbor_order;
};

/* ROCO: outliers are looked for in the sparsest partitions first. A partition's density is its rows
 * over its diagonal. */
static void order_for_outliers(const struct diode *diode)
{
    for (size_t i = 0; i < diode->partitions.count; i++) {
        const struct partition *partition = diode->partitions.all[i];
        double sparseness = partition->diagonal / (double)partition->count;
        diode->outlier_order[i] =
            (struct scored_row){diode->optimizations & RANK_OUTLIERS ? sparseness : 0, (int64_t)i};
    }
    farout_order_sort(diode->outlier_order, diode->partitions.count);
}

/* ROCN: after its own partition, a row searches the others by the distance between their means. */
static void order_for_neighbors(const struct diode *diode, const struct partition *own)
{
    if (diode->optimizations & RANK_NEIGHBORS)
        farout_partitions_nearest_first(&diode->partitions, own, diode->neighbor_order);
    else
        for (size_t i = 0; i < diode->partitions.count; i++)
            diode->neighbor_order[i].row = (int64_t)i;
}

/* PPSO: a partition need not be scored if its diagonal is below the threshold's radius, because
 * each of its rows has k neighbours within the diagonal. That leaves out the keys, so it does not
 * hold for rows with any. */
static bool holds_no_outlier(const struct diode *diode, const struct partition *partition)
{
    const struct goal *goal = &diode->baseline->goal;
    return diode->baseline->table.shape.keys.count == 0 && partition->count > goal->k &&
           partition->diagonal * (1 + CHORD_MARGIN) <
               inner_chord(&diode->chords, goal_radius(goal));
}

static farout_status search_own(void *context, const struct partition *own, struct queries *queries,
                                farout_error *error)
{
    const struct diode *diode = context;
    return farout_partitions_compare(&diode->partitions, own, *queries, error);
}

/* PPSN: a query skips a partition if the nearest point of its box is farther than the query's k-th
 * neighbour. */
static farout_status search_others(void *context, const struct partition *own,
                                   struct queries *queries, farout_error *error)
{
    const struct diode *diode = context;
    const struct partitions *partitions = &diode->partitions;
    order_for_neighbors(diode, own);
    for (size_t i = 0; i < partitions->count && queries->count > 0; i++) {
        const struct partition *other = partitions->all[diode->neighbor_order[i].row];
        if (other == own)
            continue;
        struct queries near = diode->optimizations & PRUNE_NEIGHBORS
                                  ? farout_partitions_within_reach(partitions, other, *queries)
                                  : *queries;
        FAROUT_TRY(farout_partitions_compare(partitions, other, near, error));
        farout_queries_drop(queries, 0, &diode->baseline->goal);
    }
    return FAROUT_OK;
}

static farout_status search(struct diode *diode, farout_error *error)
{
    struct baseline_context *baseline = diode->baseline;
    struct budget *budget = baseline->job.budget;
    size_t most_rows = tuning_size(baseline->tuning->partition_rows, USUAL_PARTITION_ROWS);
    FAROUT_TRY(farout_partitions_open(&diode->partitions, baseline, most_rows, 0, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, diode->outlier_order, diode->partitions.count, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, diode->neighbor_order, diode->partitions.count, error));

    order_for_outliers(diode);
    farout_monitor_phase(baseline->job.monitor, "searching", "rows", baseline->table.shape.rows);
    for (size_t i = 0; i < diode->partitions.count; i++) {
        const struct partition *own = diode->partitions.all[diode->outlier_order[i].row];
        if (!(diode->optimizations & PRUNE_OUTLIERS && holds_no_outlier(diode, own)))
            FAROUT_TRY(farout_partitions_score(
                &diode->partitions, own, (struct neighbor_search){search_own, search_others, diode},
                error));
        farout_monitor_advance(baseline->job.monitor, (int64_t)own->count);
    }
    return FAROUT_OK;
}

farout_status farout_schedule_diode(struct baseline_context *baseline, farout_error *error)
{
    int64_t chosen = baseline->tuning->optimizations;
    struct diode diode = {.baseline = baseline,
                          .optimizations = chosen >= 0 ? (unsigned)chosen : ALL_OPTIMIZATIONS,
                          .chords = chords_of(baseline->job.metric, baseline->table.shape.columns)};
    farout_status status = search(&diode, error);
    farout_partitions_close(&diode.partitions, baseline->request->stats);
    farout_release(diode.outlier_order);
    farout_release(diode.neighbor_order);
    return status;
}
