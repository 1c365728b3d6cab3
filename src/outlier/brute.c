/* Brute force, which the other algorithms are tested against: every pair goes through the float64
 * routine, with no filter, cell or threshold.
 *
 * If --device names a GPU, --algorithm brute is the tiled search without pruning instead, and
 * this file is not used. */
#include "metric/keys.h"
#include "outlier/candidates.h"
#include "outlier/multiscale/levels.h"
#include "outlier/multiscale/partial.h"
#include "outlier/request.h"

#define MOST_BLOCK_BYTES MIB

struct brute {
    const struct outlier_request *request;
    struct table_shape queries_shape;
    struct levels levels;    /* only one, unless the score is multiscale */
    struct candidates batch; /* a query has a heap for each level, one after another */
    size_t block_capacity, block_count;
    char *values;
    int64_t *rows;
};

static farout_status read_block(struct brute *brute, struct table *table, size_t first, size_t most,
                                farout_error *error)
{
    const struct outlier_request *request = brute->request;
    size_t positions = (size_t)farout_table_shape(table).positions;
    brute->block_count = min_size(min_size(most, brute->block_capacity), positions - first);
    if (table == request->table)
        request->stats->passes += (double)brute->block_count / (double)positions;
    return farout_table_read(table, 0, (int64_t)first, brute->block_count, brute->values,
                             brute->rows, error);
}

/* Takes the rows from position `*next` on as queries, until the batch is full. */
static farout_status fill_batch(struct brute *brute, size_t *next, farout_error *error)
{
    const struct table_shape *shape = &brute->queries_shape;
    struct candidates *batch = &brute->batch;
    batch->live.count = 0;
    while (*next < (size_t)shape->positions && batch->live.count < batch->capacity) {
        FAROUT_TRY(read_block(brute, brute->request->queries, *next,
                              batch->capacity - batch->live.count, error));
        *next += brute->block_count;
        for (size_t i = 0; i < brute->block_count; i++) {
            if (brute->rows[i] == NO_ROW)
                continue;
            struct queries added = farout_candidates_extend(batch, 1);
            for (size_t j = 0; j < shape->columns; j++)
                query_values(&added, 0)[j] =
                    value_at(brute->values, shape->type, i * shape->columns + j);
            query_start(&added, 0, brute->rows[i]);
        }
    }
    return FAROUT_OK;
}

static farout_status compare_block(void *context, size_t index, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct brute *brute = context;
    const struct table_shape *shape = &brute->request->shape;
    const struct queries *queries = &brute->batch.live;
    const struct levels *levels = &brute->levels;
    size_t k = brute->request->goal.k;
    double *heap = query_heap(queries, index);
    int64_t itself = brute->request->goal.foreign ? NO_ROW : query_at(queries, index)->row;
    for (size_t i = 0; i < brute->block_count; i++) {
        if (brute->rows[i] == NO_ROW || brute->rows[i] == itself)
            continue;
        const char *row = brute->values + i * shape->columns * type_bytes(shape->type);
        double distance =
            keyed_distance(brute->request->job->metric, shape->keys, query_values(queries, index),
                           row, shape->type, shape->columns);
        heap_offer(heap, NULL, k, distance, 0);
        for (size_t level = 1;
             level < levels->count && row_hash(levels, brute->rows[i]) <= levels->limits[level];
             level++)
            heap_offer(heap + level * k, NULL, k, distance, 0);
    }
    return FAROUT_OK;
}

static double final_score(const struct brute *brute, size_t index)
{
    const struct queries *queries = &brute->batch.live;
    const struct goal *goal = &brute->request->goal;
    if (goal->score != SCORE_MULTISCALE) {
        query_rescore(queries, index, goal);
        return query_at(queries, index)->score;
    }
    struct partial_score partial = {.pending = brute->levels.count};
    while (partial.pending > 0)
        partial_add(&partial, query_heap(queries, index)[(partial.pending - 1) * goal->k]);
    return partial_bound(&partial, brute->levels.count).score;
}

static farout_status score_batch(struct brute *brute, farout_error *error)
{
    const struct outlier_request *request = brute->request;
    const struct queries *queries = &brute->batch.live;
    for (size_t first = 0; first < (size_t)request->shape.positions; first += brute->block_count) {
        FAROUT_TRY(read_block(brute, request->table, first, SIZE_MAX, error));
        FAROUT_TRY(
            farout_workers_run(request->job->workers, queries->count, compare_block, brute, error));
    }
    for (size_t i = 0; i < queries->count; i++) {
        struct scored_row entry = {final_score(brute, i), query_at(queries, i)->row};
        if (goal_admits(&request->goal, entry.score, entry.row))
            FAROUT_TRY(farout_ranking_add(request->ranking, entry, error));
    }
    request->stats->pairs +=
        (int64_t)queries->count * (request->shape.rows - !request->goal.foreign);
    farout_monitor_advance(request->job->monitor, (int64_t)queries->count);
    return FAROUT_OK;
}

static farout_status score_all(struct brute *brute, farout_error *error)
{
    const struct outlier_request *request = brute->request;
    const struct table_shape *shape = &brute->queries_shape;
    struct job *job = request->job;
    if (request->goal.score == SCORE_MULTISCALE)
        FAROUT_TRY(farout_levels_find(&brute->levels, job,
                                      (struct tables){request->queries, request->table},
                                      request->stats, error));
    size_t allowance = farout_budget_available(job->budget) / 3;
    size_t row_bytes = shape->columns * sizeof(double); /* room for the type of either table */
    FAROUT_TRY(farout_candidates_open(&brute->batch, job, shape->columns,
                                      brute->levels.count * request->goal.k,
                                      min_size((size_t)shape->rows, 4096), allowance, error));
    brute->block_capacity =
        divide_up(min_size(allowance, MOST_BLOCK_BYTES) + 1, row_bytes + sizeof *brute->rows);
    FAROUT_TRY(
        FAROUT_ALLOCATE(job->budget, brute->values, brute->block_capacity * row_bytes, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, brute->rows, brute->block_capacity, error));

    struct search_stats *stats = request->stats;
    snprintf(stats->device, sizeof stats->device, "cpu (float64)");
    stats->algorithm = "brute";
    stats->candidates = shape->rows;
    stats->blocks = (int64_t)divide_up((size_t)request->shape.positions, brute->block_capacity);
    farout_monitor_phase(job->monitor, "scoring every row", "rows", shape->rows);
    farout_monitor_expect(job->monitor, 0, false);
    for (size_t next = 0; next < (size_t)shape->positions;) {
        FAROUT_TRY(fill_batch(brute, &next, error));
        FAROUT_TRY(score_batch(brute, error));
    }
    return FAROUT_OK;
}

farout_status farout_search_brute(const struct outlier_request *request, farout_error *error)
{
    struct brute brute = {.request = request,
                          .queries_shape = farout_table_shape(request->queries),
                          .levels.count = 1};
    farout_status status = score_all(&brute, error);
    farout_release(brute.values);
    farout_release(brute.rows);
    farout_candidates_close(&brute.batch);
    return status;
}
