/* RBRP, recursive binning and re-projection, of Ghoting, Parthasarathy and Otey.
 *
 * Phase 1 divides the table into bins by recursive k-means, and orders each bin along its principal
 * component. Phase 2 is Orca with the likeliest neighbours first: a row goes round its own bin from
 * the row after it, and then through the other bins, nearest first.
 *
 * Unlike the paper's, the bins are those of partitions.h, and a sample gives each its principal
 * component. A row follows that order pair by pair for only 8 k rows. If it still stands, it
 * meets the whole bin on the tile. */
#include "metric/order.h"
#include "outlier/baselines/partitions.h"

#include <stdatomic.h>

enum {
    COMPONENT_ROWS = 64, /* the sample that gives a bin's principal component */
    COMPONENT_ROUNDS = 6,
    STEPS_PER_NEIGHBOR = 8, /* see search_own_bin */
    TASK_ROWS = 64
};

struct rbrp {
    struct baseline_context *baseline;
    struct partitions bins;

    /* Phase 1 */
    struct scored_row *projections; /* by place; an entry's row is a position */
    double *vectors;                /* two rows for each thread */

    /* Phase 2 */
    struct scored_row *nearest_bins;
};

/* ---- Phase 1 ---- */

/* It is in units of the bin's diagonal, so that no product of two overflows. */
static double offset_at(const struct partitions *bins, const struct partition *bin, size_t place,
                        size_t column)
{
    return (coordinate_at(bins, place, column) - bin->mean[column]) / bin->diagonal;
}

static double project(const struct partitions *bins, const struct partition *bin, size_t place,
                      const double *axis)
{
    double sum = 0;
    for (size_t j = 0; j < bins->shape.columns; j++)
        sum += (coordinate_at(bins, place, j) - bin->mean[j]) * axis[j];
    return isfinite(sum) ? sum : 0;
}

/* Power iteration on a sample of the bin. `image` is room for one row. */
static void find_principal_component(const struct partitions *bins, const struct partition *bin,
                                     double *axis, double *image)
{
    size_t columns = bins->shape.columns, sample = min_size(bin->count, COMPONENT_ROWS);
    for (size_t j = 0; j < columns; j++)
        axis[j] = (double)random_bits(j) * 0x1p-63 - 1;
    for (size_t round = 0; round < COMPONENT_ROUNDS; round++) {
        memset(image, 0, columns * sizeof *image);
        for (size_t i = 0; i < sample; i++) {
            size_t place = bin->first + part_start(bin->count, sample, i);
            double along = project(bins, bin, place, axis) / bin->diagonal;
            for (size_t j = 0; j < columns; j++)
                image[j] += along * offset_at(bins, bin, place, j);
        }
        double length = euclidean(image, bins->scratch, FAROUT_FLOAT64, columns);
        if (!isnormal(length))
            return;
        for (size_t j = 0; j < columns; j++)
            axis[j] = image[j] / length;
    }
}

static farout_status reproject_bin(void *context, size_t index, size_t worker, farout_error *error)
{
    (void)error;
    const struct rbrp *rbrp = context;
    const struct partitions *bins = &rbrp->bins;
    const struct partition *bin = bins->all[index];
    double *axis = rbrp->vectors + 2 * worker * scratch_stride(bins);
    find_principal_component(bins, bin, axis, axis + scratch_stride(bins));
    for (size_t place = bin->first; place < bin->first + bin->count; place++)
        rbrp->projections[place] =
            (struct scored_row){project(bins, bin, place, axis), bins->order[place]};
    farout_order_sort(rbrp->projections + bin->first, bin->count);
    for (size_t place = bin->first; place < bin->first + bin->count; place++)
        bins->order[place] = (uint32_t)rbrp->projections[place].row;
    return FAROUT_OK;
}

static farout_status make_bins(struct rbrp *rbrp, farout_error *error)
{
    const struct job *job = &rbrp->baseline->job;
    struct partitions *bins = &rbrp->bins;
    size_t most_rows = most_partition_rows(rbrp->baseline);
    FAROUT_TRY(farout_partitions_open(bins, rbrp->baseline, most_rows, 0, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, rbrp->projections, (size_t)bins->shape.rows, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, rbrp->vectors, 2 * job->threads * scratch_stride(bins),
                               error));
    return farout_workers_run(job->workers, bins->count, reproject_bin, rbrp, error);
}

/* ---- Phase 2 ---- */

struct walk {
    const struct partitions *bins;
    const struct partition *own;
    const struct queries *queries;
    size_t steps; /* the most for each query */
    _Atomic int64_t pairs;
};

static farout_status walk_rows(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    struct walk *walk = context;
    const struct queries *queries = walk->queries;
    size_t first = walk->own->first, end = first + walk->own->count, pairs = 0;
    for (size_t i = task * TASK_ROWS; i < min_size((task + 1) * TASK_ROWS, queries->count); i++) {
        size_t next = (size_t)query_at(queries, i)->due + 1, stop = next + walk->steps;
        pairs += farout_partitions_walk(walk->bins, queries, i, next, min_size(stop, end));
        if (stop > end)
            pairs += farout_partitions_walk(walk->bins, queries, i, first, first + stop - end);
    }
    walk->pairs += (int64_t)pairs;
    return FAROUT_OK;
}

/* Each row meets the rows after it in the bin's order, wrapping round at the end. A row that is
 * still standing after so many steps will probably need the whole bin, and takes that on the
 * tile. */
static farout_status search_own_bin(void *context, const struct partition *own,
                                    struct queries *queries, farout_error *error)
{
    struct rbrp *rbrp = context;
    struct walk walk = {&rbrp->bins, own, queries,
                        min_size(own->count - 1, STEPS_PER_NEIGHBOR * queries->k), 0};
    FAROUT_TRY(farout_workers_run(rbrp->baseline->job.workers, divide_up(queries->count, TASK_ROWS),
                                  walk_rows, &walk, error));
    rbrp->baseline->request->stats->pairs += walk.pairs;
    if (walk.steps == own->count - 1)
        return FAROUT_OK;
    farout_queries_drop(queries, 0, &rbrp->baseline->goal);
    farout_queries_restart(*queries);
    return farout_partitions_compare(&rbrp->bins, own, *queries, error);
}

static farout_status search_other_bins(void *context, const struct partition *own,
                                       struct queries *queries, farout_error *error)
{
    const struct rbrp *rbrp = context;
    farout_partitions_nearest_first(&rbrp->bins, own, rbrp->nearest_bins);
    for (size_t i = 1; i < rbrp->bins.count && queries->count > 0; i++) {
        const struct partition *bin = rbrp->bins.all[rbrp->nearest_bins[i].row];
        FAROUT_TRY(farout_partitions_compare(&rbrp->bins, bin, *queries, error));
        farout_queries_drop(queries, 0, &rbrp->baseline->goal);
    }
    return FAROUT_OK;
}

static farout_status find_outliers(struct rbrp *rbrp, farout_error *error)
{
    const struct job *job = &rbrp->baseline->job;
    struct partitions *bins = &rbrp->bins;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, rbrp->nearest_bins, bins->count, error));
    struct neighbor_search search = {search_own_bin, search_other_bins, rbrp};
    farout_monitor_phase(job->monitor, "searching", "rows", bins->shape.rows);
    for (size_t i = 0; i < bins->count; i++) {
        FAROUT_TRY(farout_partitions_score(bins, bins->all[i], search, error));
        farout_monitor_advance(job->monitor, (int64_t)bins->all[i]->count);
    }
    return FAROUT_OK;
}

farout_status farout_schedule_rbrp(struct baseline_context *baseline, farout_error *error)
{
    struct rbrp rbrp = {.baseline = baseline};
    farout_status status = make_bins(&rbrp, error);
    farout_release(rbrp.projections);
    farout_release(rbrp.vectors);
    if (status == FAROUT_OK)
        status = find_outliers(&rbrp, error);
    farout_partitions_close(&rbrp.bins, baseline->request->stats);
    farout_release(rbrp.nearest_bins);
    return status;
}
