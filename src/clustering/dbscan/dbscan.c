/* DBSCAN that never lists a crowded row's neighbourhood.
 *
 * One search finds up to k >= min_points - 1 neighbours of every row. That tells the core rows, and
 * gives the whole neighbourhood of each row with fewer, every border row among them. Joining core
 * rows to the neighbours found leaves few components, and a link that is still unknown is between
 * two crowded rows. Those are divided in two by component, one side is searched for in the other,
 * and so on within each side.
 *
 * Until the clusters are numbered, `labels` is a union-find forest of the core rows, in which a
 * parent never comes after its child. So no label depends on which neighbours were found. */
#include "clustering/dbscan/dbscan.h"

#include "clustering/dbscan/range_search.h"
#include "metric/metric.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_NEIGHBORS = 4 };
#define NO_NEIGHBOR UINT32_MAX

struct dbscan {
    struct job *job;
    struct vicinity vicinity;
    size_t min_points, k;
    uint32_t *neighbors; /* k for each row, or fewer and then NO_NEIGHBOR */
    uint32_t *rows, *spare;
    uint32_t *sizes; /* by root; all 0 between uses */

    /* The group in progress */
    int32_t *labels;
    size_t crowded;  /* the rows with k neighbours, listed in `spare` */
    bool overflowed; /* whether a query of the last search may have had more than it found */
    uint64_t divisions;
};

/* ---- The forest ---- */

static int32_t root_of(int32_t *parents, size_t row)
{
    int32_t at = (int32_t)row;
    while (parents[at] != at)
        at = parents[at] = parents[parents[at]];
    return at;
}

static void join(int32_t *parents, size_t a, size_t b)
{
    int32_t first = root_of(parents, a), second = root_of(parents, b);
    if (first < second)
        parents[second] = first;
    else
        parents[first] = second;
}

static size_t number_clusters(int32_t *labels, size_t count)
{
    int32_t clusters = 0;
    for (size_t i = 0; i < count; i++)
        if (labels[i] != NOISE)
            labels[i] = labels[i] == (int32_t)i ? clusters++ : labels[labels[i]];
    return (size_t)clusters;
}

/* A border row must not pass its cluster on, so its label waits below NOISE. This turns it there
 * and back. */
static int32_t mirrored(int32_t label)
{
    return 2 * NOISE - label;
}

/* Whether a row that is not core would rather have the label of a neighbour. */
static bool prefers(int32_t own, int32_t neighbor)
{
    return neighbor > NOISE && (own == NOISE || neighbor < mirrored(own));
}

static void admit_borders(int32_t *labels, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (labels[i] < NOISE)
            labels[i] = mirrored(labels[i]);
}

/* ---- Pair by pair ---- */

static bool are_near(struct points points, struct metric metric, double epsilon, size_t a, size_t b)
{
    size_t columns = points.columns;
    return metric_distance(metric, points.values + a * columns, points.values + b * columns,
                           FAROUT_FLOAT64, columns) <= epsilon;
}

size_t farout_dbscan_directly(struct points points, struct metric metric, struct crowding crowding,
                              int32_t *labels)
{
    size_t count = points.count;
    for (size_t i = 0; i < count; i++) {
        size_t near = 1;
        for (size_t j = 0; j < count && near < crowding.min_points; j++)
            near += j != i && are_near(points, metric, crowding.epsilon, i, j);
        labels[i] = near < crowding.min_points ? NOISE : (int32_t)i;
        for (size_t j = 0; j < i && labels[i] != NOISE; j++)
            if (labels[j] != NOISE && root_of(labels, i) != root_of(labels, j) &&
                are_near(points, metric, crowding.epsilon, i, j))
                join(labels, i, j);
    }
    size_t clusters = number_clusters(labels, count);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count && labels[i] <= NOISE; j++)
            if (prefers(labels[i], labels[j]) && are_near(points, metric, crowding.epsilon, i, j))
                labels[i] = mirrored(labels[j]);
    admit_borders(labels, count);
    return clusters;
}

static void link_directly(const struct dbscan *dbscan, struct subset rows)
{
    const struct vicinity *vicinity = &dbscan->vicinity;
    for (const uint32_t *a = rows.members; a < rows.members + rows.count; a++)
        for (const uint32_t *b = rows.members; b < a; b++)
            if (root_of(dbscan->labels, *a) != root_of(dbscan->labels, *b) &&
                are_near(vicinity->points, dbscan->job->metric, vicinity->radius, *a, *b))
                join(dbscan->labels, *a, *b);
}

/* ---- Links between crowded rows ---- */

struct component {
    int32_t root;
    size_t size;
};

static struct component largest_component(const struct dbscan *dbscan, struct subset rows)
{
    struct component largest = {0};
    for (size_t i = 0; i < rows.count; i++) {
        int32_t root = root_of(dbscan->labels, rows.members[i]);
        if (++dbscan->sizes[root] > largest.size)
            largest = (struct component){root, dbscan->sizes[root]};
    }
    for (size_t i = 0; i < rows.count; i++)
        dbscan->sizes[root_of(dbscan->labels, rows.members[i])] = 0;
    return largest;
}

/* Moves to the end the component of `root` or, for NOISE, a random half of the components, and
 * returns how many rows are before them. Both sides keep their order, in which near rows are near.
 */
static size_t divide(struct dbscan *dbscan, struct subset rows, int32_t root)
{
    uint64_t seed = random_bits(dbscan->divisions++);
    size_t kept = 0, moved = 0;
    for (size_t i = 0; i < rows.count; i++) {
        int32_t own = root_of(dbscan->labels, rows.members[i]);
        if (root == NOISE ? random_bits(seed + (uint64_t)own) & 1 : own == root)
            dbscan->spare[moved++] = rows.members[i];
        else
            rows.members[kept++] = rows.members[i];
    }
    memcpy(rows.members + kept, dbscan->spare, moved * sizeof *rows.members);
    return kept;
}

static void join_neighbors(void *context, uint32_t query, const uint32_t *neighbors, size_t count)
{
    struct dbscan *dbscan = context;
    dbscan->overflowed |= count == dbscan->k;
    for (size_t i = 0; i < count; i++)
        join(dbscan->labels, query, neighbors[i]);
}

/* Joins every two of the rows that are near. Two sides are finished with each other once no query
 * has overflowed, or if the side searched is one component, which any neighbour stands for. A
 * search that overflows has joined components, so the division after it has fewer to deal with. */
static farout_status link_all(struct dbscan *dbscan, struct subset rows, farout_error *error)
{
    while (rows.count > FEW_ROWS) {
        struct component largest = largest_component(dbscan, rows);
        if (largest.size == rows.count)
            return FAROUT_OK;
        bool alone = largest.size >= rows.count / 4;
        size_t cut = divide(dbscan, rows, alone ? largest.root : NOISE);
        if (cut == 0 || cut == rows.count)
            continue;
        struct subset front = {rows.members, cut}, back = {rows.members + cut, rows.count - cut};
        bool forward = alone || front.count < back.count;
        struct subset queries = forward ? front : back, reference = forward ? back : front;
        dbscan->overflowed = false;
        FAROUT_TRY(farout_vicinity_search(&dbscan->vicinity, queries, reference, join_neighbors,
                                          dbscan, error));
        if (alone) {
            rows = queries;
        } else if (!dbscan->overflowed) {
            FAROUT_TRY(link_all(dbscan, queries, error));
            rows = reference;
        }
    }
    link_directly(dbscan, rows);
    return FAROUT_OK;
}

/* ---- A group on the device ---- */

static void note_neighbors(void *context, uint32_t query, const uint32_t *neighbors, size_t count)
{
    struct dbscan *dbscan = context;
    uint32_t *own = dbscan->neighbors + query * dbscan->k;
    memcpy(own, neighbors, count * sizeof *own);
    if (count < dbscan->k)
        own[count] = NO_NEIGHBOR;
    else
        dbscan->spare[dbscan->crowded++] = query;
    dbscan->labels[query] = count + 1 < dbscan->min_points ? NOISE : (int32_t)query;
}

static void join_cores(const struct dbscan *dbscan, size_t count)
{
    int32_t *labels = dbscan->labels;
    for (size_t i = 0; i < count; i++) {
        const uint32_t *own = dbscan->neighbors + i * dbscan->k;
        for (size_t j = 0; labels[i] != NOISE && j < dbscan->k && own[j] != NO_NEIGHBOR; j++)
            if (labels[own[j]] != NOISE)
                join(labels, i, own[j]);
    }
}

static void label_borders(const struct dbscan *dbscan, size_t count)
{
    int32_t *labels = dbscan->labels;
    for (size_t i = 0; i < count; i++) {
        const uint32_t *own = dbscan->neighbors + i * dbscan->k;
        for (; labels[i] <= NOISE && *own != NO_NEIGHBOR; own++)
            if (prefers(labels[i], labels[*own]))
                labels[i] = mirrored(labels[*own]);
    }
    admit_borders(labels, count);
}

farout_status farout_dbscan_run(struct dbscan *dbscan, struct points points, double epsilon,
                                int32_t *labels, size_t *clusters, farout_error *error)
{
    if (points.count <= FEW_ROWS) {
        *clusters = farout_dbscan_directly(points, dbscan->job->metric,
                                           (struct crowding){epsilon, dbscan->min_points}, labels);
        return FAROUT_OK;
    }
    dbscan->vicinity.points = points;
    dbscan->vicinity.radius = epsilon;
    dbscan->labels = labels;
    dbscan->crowded = 0;
    struct subset rows = {dbscan->rows, points.count};
    for (size_t i = 0; i < rows.count; i++)
        rows.members[i] = (uint32_t)i;
    FAROUT_TRY(
        farout_vicinity_search(&dbscan->vicinity, rows, rows, note_neighbors, dbscan, error));
    join_cores(dbscan, points.count);

    rows.count = dbscan->crowded;
    memcpy(rows.members, dbscan->spare, rows.count * sizeof *rows.members);
    FAROUT_TRY(link_all(dbscan, rows, error));
    *clusters = number_clusters(labels, points.count);
    label_borders(dbscan, points.count);
    return FAROUT_OK;
}

farout_status farout_dbscan_open(struct job *job, struct dbscan_plan plan, struct dbscan **out,
                                 farout_error *error)
{
    struct dbscan *dbscan = *out = calloc(1, sizeof *dbscan);
    if (!dbscan)
        return FAROUT_FAIL_MEMORY(error);
    if (plan.most_rows > MAX_BLOCK_ROWS)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "cannot cluster %zu rows together; the most is %zu", plan.most_rows,
                           MAX_BLOCK_ROWS);
    size_t rows = plan.most_rows = max_size(plan.most_rows, FEW_ROWS);
    dbscan->job = job;
    dbscan->min_points = plan.min_points;
    dbscan->k = clamp_size(plan.min_points - 1, LEAST_NEIGHBORS, rows);
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, dbscan->rows, (3 + dbscan->k) * rows, error));
    dbscan->spare = dbscan->rows + rows;
    dbscan->sizes = dbscan->spare + rows;
    dbscan->neighbors = dbscan->sizes + rows;
    return farout_vicinity_open(&dbscan->vicinity, job, plan, dbscan->k, error);
}

void farout_dbscan_close(struct dbscan *dbscan, struct search_stats *stats)
{
    if (!dbscan)
        return;
    farout_vicinity_close(&dbscan->vicinity, stats);
    farout_release(dbscan->rows);
    free(dbscan);
}
