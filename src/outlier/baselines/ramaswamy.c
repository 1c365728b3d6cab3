/* The partition-based algorithm of Ramaswamy, Rastogi and Shim.
 *
 *  1. Divide the table into partitions.
 *  2. Bound the scores of each partition's rows from below and from above, by the boxes alone.
 *  3. The lower bounds prove that n rows score at least minDkDist. The candidates are the
 *     partitions whose upper bound reaches that.
 *  4. Score the rows of each candidate against its neighbouring partitions.
 *
 * Steps 2 and 4 find partitions through the tree of their boxes, nearest first.
 *
 * Unlike in the paper, the partitions of partitions.h stand in for BIRCH's, and the tree of
 * their boxes for the R*-tree; step 4 builds no new index. In up to 10 columns the widest
 * partitions are split into about 8 n more. With more columns minDkDist is usually 0. The rising
 * threshold rules out further candidates, and the bounds cover every score and metric. */
#include "metric/order.h"
#include "outlier/baselines/partitions.h"

enum { FEW_COLUMNS = 10, FURTHER_PER_OUTLIER = 8, ROWS_PER_FURTHER = 32 };

struct upper_bound {
    double score; /* no row of the partition scores more */
    double reach; /* each has k neighbours within this */
};

struct ramaswamy {
    struct baseline_context *baseline;
    struct partitions partitions;
    struct scored_row *lower;  /* an entry's row is a partition's index */
    struct upper_bound *upper; /* for each partition */
    double *heaps;             /* one for each thread */
    double reach;              /* of the partition being scored */
};

/* Lists a node's children from the nearest to `own`. An entry's score is minus that MINDIST, and
 * its row is the child's index among the nodes. */
static void order_children(const struct partitions *partitions, const struct box_metric *space,
                           const struct partition *own, const struct partition *node,
                           struct scored_row *order)
{
    for (size_t c = 0; c < node->children; c++) {
        size_t child = node->first_child + c;
        order[c] = (struct scored_row){-min_dist(space, own->box, partitions->nodes[child].box),
                                       (int64_t)child};
    }
    farout_order_sort(order, node->children);
}

/* ---- Step 1: the partitions ---- */

/* Only a partition of at most k rows has a lower bound above 0. The paper's BIRCH gives outliers
 * such partitions by limiting the diameter, and here the widest are split further. With many
 * columns the boxes overlap all the same, and small partitions only cost time. */
static farout_status make_partitions(struct ramaswamy *ramaswamy, farout_error *error)
{
    struct baseline_context *baseline = ramaswamy->baseline;
    const struct table_shape *shape = &baseline->table.shape;
    size_t most_rows = most_partition_rows(baseline), further = 0;
    if (shape->columns <= FEW_COLUMNS && request_is_top_n(baseline->request))
        further = min_size(FURTHER_PER_OUTLIER * (size_t)baseline->request->keep,
                           (size_t)shape->rows / ROWS_PER_FURTHER);
    return farout_partitions_open(&ramaswamy->partitions, baseline, most_rows, further, error);
}

/* ---- Step 2: the bounds ---- */

enum side { LOWER, UPPER };

/* A search for the k nearest rows, as if each lay at its partition's MINDIST from `own` or, for the
 * UPPER bound, at its MAXDIST. A true j-th neighbour is then no nearer than the j-th of the first
 * kind and no farther than that of the second, and every score grows with each of them. */
struct bound_search {
    const struct partitions *partitions;
    const struct partition *own;
    enum side side;
    struct box_metric space;
    double *heap;
    double enough; /* the search stops once the k-th distance is below this */
};

static void add_partition(const struct bound_search *search, const struct partition *other)
{
    size_t k = search->partitions->baseline->goal.k;
    double distance = search->side == LOWER
                          ? min_dist(&search->space, search->own->box, other->box)
                          : max_dist(&search->space, search->own->box, other->box);
    for (size_t rows = other->count - (other == search->own); rows > 0; rows--)
        if (!heap_offer(search->heap, NULL, k, distance, 0))
            break;
}

static void add_subtree(const struct bound_search *search, const struct partition *node)
{
    if (node->children == 0 && node != search->own)
        add_partition(search, node);
    struct scored_row order[PARTITION_FANOUT];
    order_children(search->partitions, &search->space, search->own, node, order);
    for (size_t c = 0; c < node->children && search->heap[0] >= search->enough; c++) {
        const struct partition *child = &search->partitions->nodes[order[c].row];
        double least = search->side == LOWER
                           ? -order[c].score
                           : least_max_dist(&search->space, search->own->box, child->box);
        if (least < search->heap[0])
            add_subtree(search, child);
    }
}

/* Leaves the k distances in the worker's heap, sorted, and returns that. */
static const double *bound_distances(const struct ramaswamy *ramaswamy, size_t index,
                                     enum side side, size_t worker)
{
    const struct partitions *partitions = &ramaswamy->partitions;
    const struct goal *goal = &ramaswamy->baseline->goal;
    struct bound_search search = {partitions,
                                  partitions->all[index],
                                  side,
                                  box_metric_of(partitions, worker),
                                  ramaswamy->heaps + worker * goal->k,
                                  side == UPPER ? goal_radius(goal) : 0};
    for (size_t i = 0; i < goal->k; i++)
        search.heap[i] = INFINITY;
    add_partition(&search, search.own);
    add_subtree(&search, partitions->nodes);
    heap_sort(search.heap, NULL, goal->k);
    return search.heap;
}

static farout_status find_lower_bound(void *context, size_t index, size_t worker,
                                      farout_error *error)
{
    (void)error;
    const struct ramaswamy *ramaswamy = context;
    const struct goal *goal = &ramaswamy->baseline->goal;
    const double *distances = bound_distances(ramaswamy, index, LOWER, worker);
    ramaswamy->lower[index] =
        (struct scored_row){score_of(distances, goal->k, goal->score), (int64_t)index};
    return FAROUT_OK;
}

static farout_status find_upper_bound(void *context, size_t index, size_t worker,
                                      farout_error *error)
{
    (void)error;
    const struct ramaswamy *ramaswamy = context;
    const struct goal *goal = &ramaswamy->baseline->goal;
    const double *distances = bound_distances(ramaswamy, index, UPPER, worker);
    ramaswamy->upper[index] =
        (struct upper_bound){score_of(distances, goal->k, goal->score), distances[0]};
    return FAROUT_OK;
}

/* ---- Step 3: the candidate partitions ---- */

/* The least lower bound among the best partitions that together hold the wanted rows. A row that
 * ties with it passes. */
static void raise_to_min_dk_dist(const struct ramaswamy *ramaswamy)
{
    const struct partitions *partitions = &ramaswamy->partitions;
    struct baseline_context *baseline = ramaswamy->baseline;
    farout_order_sort(ramaswamy->lower, partitions->count);
    struct scored_row min_dk_dist = {0, INT64_MAX};
    for (size_t i = 0, rows = 0; i < partitions->count && rows < (size_t)baseline->request->keep;
         i++) {
        rows += partitions->all[ramaswamy->lower[i].row]->count;
        min_dk_dist.score = ramaswamy->lower[i].score;
    }
    if (ranks_before(min_dk_dist, baseline->goal.threshold))
        baseline->goal.threshold = min_dk_dist;
}

/* The upper bounds come last, so that their searches can stop at minDkDist. */
static farout_status find_candidates(struct ramaswamy *ramaswamy, farout_error *error)
{
    const struct job *job = &ramaswamy->baseline->job;
    size_t count = ramaswamy->partitions.count, k = ramaswamy->baseline->goal.k;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, ramaswamy->lower, count, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, ramaswamy->upper, count, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, ramaswamy->heaps, job->threads * k, error));
    FAROUT_TRY(farout_workers_run(job->workers, count, find_lower_bound, ramaswamy, error));
    raise_to_min_dk_dist(ramaswamy);
    return farout_workers_run(job->workers, count, find_upper_bound, ramaswamy, error);
}

/* ---- Step 4: the candidates' rows ---- */

/* The neighbouring partitions are those whose MINDIST from `own` is within its reach. A row skips
 * even those if it has k neighbours nearer than their box. */
static farout_status search_subtree(const struct ramaswamy *ramaswamy, const struct partition *own,
                                    const struct partition *node, struct queries queries,
                                    farout_error *error)
{
    const struct partitions *partitions = &ramaswamy->partitions;
    if (node == own)
        return FAROUT_OK;
    queries = farout_partitions_within_reach(partitions, node, queries);
    if (queries.count == 0)
        return FAROUT_OK;
    if (node->children == 0)
        return farout_partitions_compare(partitions, node, queries, error);
    struct box_metric space = box_metric_of(partitions, 0);
    struct scored_row order[PARTITION_FANOUT];
    order_children(partitions, &space, own, node, order);
    for (size_t c = 0; c < node->children && -order[c].score <= ramaswamy->reach; c++)
        FAROUT_TRY(
            search_subtree(ramaswamy, own, &partitions->nodes[order[c].row], queries, error));
    return FAROUT_OK;
}

static farout_status search_own(void *context, const struct partition *own, struct queries *queries,
                                farout_error *error)
{
    const struct ramaswamy *ramaswamy = context;
    return farout_partitions_compare(&ramaswamy->partitions, own, *queries, error);
}

static farout_status search_neighbors(void *context, const struct partition *own,
                                      struct queries *queries, farout_error *error)
{
    const struct ramaswamy *ramaswamy = context;
    return search_subtree(ramaswamy, own, ramaswamy->partitions.nodes, *queries, error);
}

/* The threshold starts at minDkDist, and may rule out more partitions as it rises. */
static farout_status score_candidates(struct ramaswamy *ramaswamy, farout_error *error)
{
    const struct baseline_context *baseline = ramaswamy->baseline;
    struct partitions *partitions = &ramaswamy->partitions;
    struct neighbor_search search = {search_own, search_neighbors, ramaswamy};
    farout_monitor_phase(baseline->job.monitor, "searching", "rows", partitions->shape.rows);
    for (size_t i = 0; i < partitions->count; i++) {
        ramaswamy->reach = ramaswamy->upper[i].reach;
        if (goal_admits(&baseline->goal, ramaswamy->upper[i].score, 0))
            FAROUT_TRY(farout_partitions_score(partitions, partitions->all[i], search, error));
        farout_monitor_advance(baseline->job.monitor, (int64_t)partitions->all[i]->count);
    }
    return FAROUT_OK;
}

static farout_status search(struct ramaswamy *ramaswamy, farout_error *error)
{
    FAROUT_TRY(make_partitions(ramaswamy, error));
    FAROUT_TRY(find_candidates(ramaswamy, error));
    return score_candidates(ramaswamy, error);
}

farout_status farout_schedule_ramaswamy(struct baseline_context *baseline, farout_error *error)
{
    struct ramaswamy ramaswamy = {.baseline = baseline};
    farout_status status = search(&ramaswamy, error);
    farout_partitions_close(&ramaswamy.partitions, baseline->request->stats);
    farout_release(ramaswamy.upper);
    farout_release(ramaswamy.lower);
    farout_release(ramaswamy.heaps);
    return status;
}
