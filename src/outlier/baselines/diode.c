/* DIODE, and as two of its settings RBRP and Ramaswamy's algorithm: Orca's pruning over a table in
 * memory, partition by partition. A row meets its own partition first. The four optimisations rank
 * and prune the partitions, as homes of outliers and as sources of neighbours. */
#include "job/settings/outliers.h"
#include "metric/chord.h"
#include "outlier/baselines/partitions.h"
#include "search/order.h"

enum { PARTITION_ROWS = 4096, FIRST_BATCH_ROWS = 256 };

struct diode {
    struct rig *rig;
    unsigned optimizations;
    struct chords chords;
    struct partitions partitions;
    struct scored_row *homes, *route; /* two orders of the partitions, whose index is the row */
    double *corner;                   /* one row */
    size_t searched;                  /* rows, so far */
};

static unsigned optimizations_of(const struct outlier_settings *settings)
{
    const struct tuning *tuning = &settings->tuning;
    if (settings->algorithm == ALGORITHM_RBRP)
        return RANK_NEIGHBORS;
    if (settings->algorithm == ALGORITHM_RAMASWAMY)
        return PRUNE_NEIGHBORS | PRUNE_OUTLIERS;
    return tuning->optimizations >= 0 ? (unsigned)tuning->optimizations : ALL_OPTIMIZATIONS;
}

/* ROCO: density is a partition's rows over its diagonal. */
static void order_homes(const struct diode *diode)
{
    for (size_t i = 0; i < diode->partitions.count; i++) {
        const struct partition *partition = &diode->partitions.all[i];
        double sparseness = partition->diagonal / (double)partition->count;
        diode->homes[i] =
            (struct scored_row){diode->optimizations & RANK_OUTLIERS ? sparseness : 0, (int64_t)i};
    }
    farout_order_sort(diode->homes, diode->partitions.count);
}

/* ROCN: by the distance between their means. */
static void plan_route(const struct diode *diode, const struct partition *home)
{
    for (size_t i = 0; i < diode->partitions.count; i++) {
        const struct partition *other = &diode->partitions.all[i];
        double distance = 0;
        if (diode->optimizations & RANK_NEIGHBORS)
            distance = min_real(
                euclidean(home->mean, other->mean, FAROUT_FLOAT64, diode->rig->batch.live.columns),
                DBL_MAX);
        diode->route[i] = (struct scored_row){other == home ? 1 : -distance, (int64_t)i};
    }
    farout_order_sort(diode->route, diode->partitions.count);
}

/* PPSO: each row has k neighbours within the diagonal. */
static bool holds_no_outlier(const struct diode *diode, const struct partition *partition)
{
    const struct goal *goal = &diode->rig->goal;
    return partition->count > goal->k && partition->diagonal * (1 + CHORD_MARGIN) <
                                             inner_chord(&diode->chords, goal_radius(goal));
}

/* PPSN: whether the nearest point of the box is farther than the query's k-th neighbour. */
static bool out_of_reach(const struct diode *diode, const struct partition *partition, size_t index)
{
    const struct queries *batch = &diode->rig->batch.live;
    const double *values = query_values(batch, index);
    for (size_t j = 0; j < batch->columns; j++)
        diode->corner[j] = min_real(max_real(values[j], partition->low[j]), partition->high[j]);
    return euclidean(values, diode->corner, FAROUT_FLOAT64, batch->columns) * (1 - CHORD_MARGIN) >
           outer_chord(&diode->chords, query_heap(batch, index)[0]);
}

static farout_status visit(const struct diode *diode, const struct partition *partition,
                           farout_error *error)
{
    struct rig *rig = diode->rig;
    struct queries visitors = rig->batch.live;
    for (size_t i = visitors.count; diode->optimizations & PRUNE_NEIGHBORS && i-- > 0;)
        if (out_of_reach(diode, partition, i))
            farout_queries_swap(&visitors, i, --visitors.count);
    if (visitors.count == 0)
        return FAROUT_OK;
    FAROUT_TRY(
        partition->device->ops->tighten(partition->device, &visitors, &rig->goal, ALL_ROWS, error));
    farout_candidates_drop(&rig->batch, 0, &rig->goal);
    return FAROUT_OK;
}

/* Batches start small, as the papers raise the threshold after every row. */
static farout_status search_home(struct diode *diode, const struct partition *home,
                                 farout_error *error)
{
    struct rig *rig = diode->rig;
    const struct queries *batch = &rig->batch.live;
    plan_route(diode, home);
    for (size_t first = 0, count; first < home->count; first += count, diode->searched += count) {
        rig->batch.live.count = 0;
        count = min_size(home->count - first, max_size(diode->searched, FIRST_BATCH_ROWS));
        count = farout_candidates_extend(&rig->batch, count).count;
        FAROUT_TRY(home->device->ops->fetch(home->device, home->count, first, batch, error));
        for (size_t i = 0; i < diode->partitions.count && batch->count > 0; i++)
            FAROUT_TRY(visit(diode, &diode->partitions.all[diode->route[i].row], error));
        FAROUT_TRY(farout_search_enter(rig->question->ranking, batch, &rig->goal, error));
    }
    rig->question->stats->candidates += (int64_t)home->count;
    return FAROUT_OK;
}

static farout_status search(struct diode *diode, farout_error *error)
{
    struct rig *rig = diode->rig;
    struct budget *budget = rig->job.budget;
    size_t most_rows = tuning_size(rig->tuning->partition_rows, PARTITION_ROWS);
    FAROUT_TRY(farout_partitions_open(&diode->partitions, rig, most_rows, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, diode->homes, diode->partitions.count, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, diode->route, diode->partitions.count, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, diode->corner, rig->table.shape.columns, error));
    FAROUT_TRY(farout_rig_open_list(
        rig, &rig->batch, farout_rig_rows(rig, rig->tuning->batch_rows, USUAL_BATCH_ROWS, 2),
        error));

    order_homes(diode);
    farout_monitor_phase(rig->job.monitor, "searching", "rows", rig->table.shape.rows);
    for (size_t i = 0; i < diode->partitions.count; i++) {
        const struct partition *home = &diode->partitions.all[diode->homes[i].row];
        if (!(diode->optimizations & PRUNE_OUTLIERS && holds_no_outlier(diode, home)))
            FAROUT_TRY(search_home(diode, home, error));
        farout_monitor_advance(rig->job.monitor, (int64_t)home->count);
    }
    return FAROUT_OK;
}

farout_status farout_schedule_diode(struct rig *rig, farout_error *error)
{
    struct diode diode = {.rig = rig,
                          .optimizations = optimizations_of(rig->job.outliers),
                          .chords = chords_of(rig->job.metric, rig->table.shape.columns)};
    farout_status status = search(&diode, error);
    farout_partitions_close(&diode.partitions, rig->question->stats);
    farout_release(diode.homes);
    farout_release(diode.route);
    farout_release(diode.corner);
    return status;
}
