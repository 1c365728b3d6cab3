/* The outliers wait in scratch space while the reference goes past once, so that any number of them
 * can meet each block. A tap keeps the block's unscaled rows, and those that become neighbours are
 * copied out before it goes. */
#include "explain/neighborhoods.h"

#include "explain/raw_block.h"
#include "job/settings/neighbors.h"
#include "metric/euclidean.h"
#include "result/spill_share.h"
#include "search/block_loader.h"
#include "table/categories.h"
#include "table/unit.h"

/* For fewer outliers than this, indexing a block takes longer than meeting all of it. */
enum { WORTH_AN_INDEX = 512 };
#define UNINDEXED_BLOCK_BYTES (16 * MIB)

struct inquiry {
    struct evidence *evidence;
    struct goal goal;
    struct spill_buffer queries; /* only if they are more than one batch */

    size_t capacity;
    struct queries batch;
    struct lead *leads, *former; /* of the batch, and room for those of one outlier */
    struct place_of *wanted;
    double *values; /* room for an exhibit */

    struct device *device;
    struct block_loader *feed;
    struct stage stage;
    size_t sample_room, draws, drawn; /* positions are drawn for the sample; some hold no row */
};

static struct lead *leads_of(const struct inquiry *inquiry, size_t index)
{
    return inquiry->leads + index * (inquiry->evidence->k + 1);
}

static farout_status add_exhibit(struct inquiry *inquiry, int64_t *exhibit, farout_error *error)
{
    struct evidence *evidence = inquiry->evidence;
    *exhibit = evidence->exhibits.size;
    return farout_spill_append(&evidence->exhibits, inquiry->values,
                               evidence->width * sizeof(double), error);
}

/* ---- Batches ---- */

static void size_batch(struct inquiry *inquiry, size_t first)
{
    inquiry->batch.count = min_size(inquiry->capacity, inquiry->evidence->count - first);
}

static bool is_one_batch(const struct inquiry *inquiry)
{
    return inquiry->capacity >= inquiry->evidence->count;
}

static farout_status take_batch(struct inquiry *inquiry, size_t first, farout_error *error)
{
    size_t each = query_bytes(&inquiry->batch);
    size_batch(inquiry, first);
    if (is_one_batch(inquiry))
        return FAROUT_OK;
    FAROUT_TRY(farout_spill_read(&inquiry->queries, (int64_t)(first * each), inquiry->batch.records,
                                 inquiry->batch.count * each, error));
    return farout_evidence_leads(inquiry->evidence, first, inquiry->batch.count, inquiry->leads,
                                 error);
}

static farout_status leave_batch(struct inquiry *inquiry, size_t first, farout_error *error)
{
    size_t count = inquiry->batch.count, each = query_bytes(&inquiry->batch);
    if (!is_one_batch(inquiry))
        FAROUT_TRY(farout_spill_write(&inquiry->queries, (int64_t)(first * each),
                                      inquiry->batch.records, count * each, error));
    each = leads_bytes(inquiry->evidence);
    return farout_spill_write(&inquiry->evidence->leads, (int64_t)(first * each), inquiry->leads,
                              count * each, error);
}

/* ---- The outliers themselves ---- */

static farout_status look_up(struct inquiry *inquiry, struct place_of place, farout_error *error)
{
    const struct evidence *evidence = inquiry->evidence;
    struct table *table = evidence->tables.queries;
    struct lead *leads = leads_of(inquiry, place.index);
    struct target target = {table->used, evidence->width, inquiry->values, FAROUT_FLOAT64,
                            evidence->width};
    int64_t row;
    FAROUT_TRY(farout_monitor_check(evidence->job->monitor, error));
    FAROUT_TRY(farout_table_gather(table, 0, place.position, 1, target, &row, error));
    if (row != place.row)
        return refuse_change(farout_table_name(table), error);
    FAROUT_TRY(add_exhibit(inquiry, &leads->exhibit, error));
    FAROUT_TRY(farout_evidence_read(evidence, leads->exhibit, inquiry->values,
                                    query_values(&inquiry->batch, place.index), error));

    query_start(&inquiry->batch, place.index, row);
    enum score_kind score = evidence->job->neighbors->score;
    if (score == SCORE_KTH || score == SCORE_SUM) /* no neighbour is farther than these */
        query_restart(&inquiry->batch, place.index, leads->distance);
    for (size_t i = 1; i <= evidence->k; i++)
        leads[i] = (struct lead){.row = NO_ROW};
    return FAROUT_OK;
}

static farout_status open_batch(struct inquiry *inquiry, const struct ranking *ranking,
                                struct places *places, size_t first, struct search_stats *stats,
                                farout_error *error)
{
    size_batch(inquiry, first);
    size_t count = inquiry->batch.count;
    for (size_t i = 0; i < count; i++) {
        struct scored_row outlier;
        FAROUT_TRY(farout_ranking_read(ranking, (int64_t)(first + i), 1, &outlier, error));
        *leads_of(inquiry, i) = (struct lead){.row = outlier.row, .distance = outlier.score};
        inquiry->wanted[i] = (struct place_of){.row = outlier.row, .index = i};
    }
    FAROUT_TRY(farout_places_find(places, inquiry->wanted, count, stats, error));
    for (size_t i = 0; i < count; i++)
        FAROUT_TRY(look_up(inquiry, inquiry->wanted[i], error));
    farout_monitor_advance(inquiry->evidence->job->monitor, (int64_t)count);
    return leave_batch(inquiry, first, error);
}

/* ---- The pass ---- */

/* A row is copied once, however many outliers it is near. */
static farout_status exhibit_at(struct inquiry *inquiry, size_t index, int64_t *exhibit,
                                farout_error *error)
{
    int64_t *kept = &inquiry->stage.exhibits[index];
    if (*kept == NO_EXHIBIT) {
        farout_stage_values(&inquiry->stage, index, inquiry->values);
        FAROUT_TRY(add_exhibit(inquiry, kept, error));
    }
    *exhibit = *kept;
    return FAROUT_OK;
}

/* The former neighbours that remain are the nearest of them, and keep their order. */
static farout_status follow_leads(struct inquiry *inquiry, size_t index, farout_error *error)
{
    size_t k = inquiry->evidence->k;
    query_sort(&inquiry->batch, index);
    const double *distances = query_heap(&inquiry->batch, index);
    const int64_t *rows = query_neighbors(&inquiry->batch, index);
    struct lead *leads = leads_of(inquiry, index) + 1;
    const struct lead *former = memcpy(inquiry->former, leads, k * sizeof *leads);
    for (size_t i = 0; i < k && rows[k - 1 - i] != INT64_MAX; i++) {
        leads[i] = (struct lead){.row = rows[k - 1 - i], .distance = distances[k - 1 - i]};
        if (leads[i].row == former->row)
            leads[i].exhibit = former++->exhibit;
        else
            FAROUT_TRY(exhibit_at(inquiry, farout_stage_find(&inquiry->stage, leads[i].row),
                                  &leads[i].exhibit, error));
    }
    return FAROUT_OK;
}

static farout_status draw_sample(struct inquiry *inquiry, struct span block, farout_error *error)
{
    struct evidence *evidence = inquiry->evidence;
    size_t positions = (size_t)evidence->tables.reference->shape.positions;
    for (; inquiry->drawn < inquiry->draws; inquiry->drawn++) {
        size_t index = sample_member(positions, inquiry->draws, inquiry->drawn, 0) - block.first;
        if (index >= block.count || evidence->sample_rows == inquiry->sample_room)
            break;
        if (farout_stage_row(&inquiry->stage, index) != NO_ROW)
            FAROUT_TRY(
                exhibit_at(inquiry, index, &evidence->sample[evidence->sample_rows++], error));
    }
    return FAROUT_OK;
}

static farout_status meet_block(struct inquiry *inquiry, struct span block, farout_error *error)
{
    struct device *device = inquiry->device;
    farout_stage_show(&inquiry->stage, block.first, block.count);
    for (size_t first = 0; first < inquiry->evidence->count; first += inquiry->capacity) {
        FAROUT_TRY(take_batch(inquiry, first, error));
        FAROUT_TRY(device->ops->tighten(device, &inquiry->batch, &inquiry->goal, ALL_ROWS, error));
        for (size_t i = 0; i < inquiry->batch.count; i++)
            FAROUT_TRY(follow_leads(inquiry, i, error));
        FAROUT_TRY(leave_batch(inquiry, first, error));
    }
    return draw_sample(inquiry, block, error);
}

static struct span block_from(const struct inquiry *inquiry, size_t first)
{
    size_t positions = (size_t)inquiry->evidence->tables.reference->shape.positions;
    size_t count = min_size(inquiry->stage.block_rows, positions - first);
    return (struct span){first, count, count};
}

static farout_status pass(struct inquiry *inquiry, farout_error *error)
{
    farout_monitor_phase(inquiry->evidence->job->monitor, "finding the outliers' neighbours",
                         "rows", inquiry->evidence->tables.reference->shape.positions);
    for (struct span block = block_from(inquiry, 0), next; block.count > 0; block = next) {
        next = block_from(inquiry, block.first + block.count);
        FAROUT_TRY(farout_loader_load(inquiry->feed, block, next.count ? &next : NULL, error));
        FAROUT_TRY(meet_block(inquiry, block, error));
    }
    return FAROUT_OK;
}

/* ---- Setting up ---- */

static farout_status make_room(struct inquiry *inquiry, farout_error *error)
{
    struct evidence *evidence = inquiry->evidence;
    struct budget *budget = evidence->job->budget;
    size_t record = query_bytes(&inquiry->batch), leads = evidence->k + 1;
    size_t each = record + leads_bytes(evidence) + sizeof *inquiry->wanted;
    size_t capacity = inquiry->capacity =
        max_size(min_size(farout_budget_available(budget) / 8 / each, evidence->count), 1);
    FAROUT_TRY(FAROUT_ALLOCATE(budget, inquiry->batch.records, capacity * record, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, inquiry->leads, (capacity + 1) * leads, error));
    inquiry->former = inquiry->leads + capacity * leads;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, inquiry->wanted, capacity, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, inquiry->values, evidence->width, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, evidence->sample, inquiry->sample_room, error));

    int64_t offset;
    if (!is_one_batch(inquiry))
        FAROUT_TRY(
            farout_spill_reserve(&inquiry->queries, evidence->count * record, &offset, error));
    return farout_spill_reserve(&evidence->leads, evidence->count * leads_bytes(evidence), &offset,
                                error);
}

/* The stage's memory, which with half as much again must leave the device room for a like number of
 * rows. */
static size_t stage_bytes(const struct inquiry *inquiry)
{
    const struct device *device = inquiry->device;
    size_t available = farout_budget_available(device->job->budget), bytes = available / 3;
    size_t two_rows = 2 * inquiry->evidence->width * type_bytes(device->type);
    if (device->unindexed)
        bytes = min_size(bytes, UNINDEXED_BLOCK_BYTES);
    while (bytes > two_rows &&
           device->ops->capacity(device, 2, available - bytes - bytes / 2) < bytes / two_rows / 2)
        bytes -= bytes / 4;
    return bytes;
}

/* The feed takes all the memory that it can use, so some is held back for the exhibits. */
static farout_status open_feed(struct inquiry *inquiry, farout_error *error)
{
    struct evidence *evidence = inquiry->evidence;
    struct table *table = evidence->tables.reference;
    struct budget *budget = evidence->job->budget;
    FAROUT_TRY(farout_device_open(evidence->job, &table->shape, &inquiry->batch,
                                  (double)evidence->count, &inquiry->device, error));
    inquiry->device->unindexed = evidence->count < WORTH_AN_INDEX;

    size_t staged = stage_bytes(inquiry);
    FAROUT_TRY(farout_stage_start(&inquiry->stage, table, staged, error));
    size_t held = min_size(evidence->exhibits.allowance, staged / 2);
    FAROUT_TRY(farout_budget_charge(budget, held, error));
    farout_status status = farout_loader_new(table, inquiry->device, &inquiry->feed, error);
    farout_budget_refund(budget, held);
    FAROUT_TRY(status);
    inquiry->stage.block_rows =
        min_size(inquiry->stage.block_rows, farout_loader_block(inquiry->feed, 0).count);
    return FAROUT_OK;
}

static farout_status inquire(struct inquiry *inquiry, const struct ranking *ranking,
                             struct places *places, struct search_stats *stats, farout_error *error)
{
    struct evidence *evidence = inquiry->evidence;
    FAROUT_TRY(make_room(inquiry, error));
    farout_monitor_phase(evidence->job->monitor, "looking up the outliers", "rows",
                         (int64_t)evidence->count);
    for (size_t first = 0; first < evidence->count; first += inquiry->capacity)
        FAROUT_TRY(open_batch(inquiry, ranking, places, first, stats, error));
    if (evidence->count == 0 && inquiry->draws == 0)
        return FAROUT_OK;
    FAROUT_TRY(open_feed(inquiry, error));
    return pass(inquiry, error);
}

/* The device, the algorithm and the blocks that the statistics name remain the search's. */
static void close_inquiry(struct inquiry *inquiry, struct search_stats *stats)
{
    struct search_stats own = {0};
    farout_loader_retire(inquiry->feed, inquiry->device, &own);
    stats->passes += own.passes;
    stats->pairs += own.pairs;
    stats->peak_device_memory = max_size(stats->peak_device_memory, own.peak_device_memory);
    stats->spilled_bytes += shelf_spilled_bytes(&inquiry->queries) +
                            shelf_spilled_bytes(&inquiry->evidence->leads) +
                            shelf_spilled_bytes(&inquiry->evidence->exhibits);
    farout_stage_end(&inquiry->stage);
    farout_spill_end(&inquiry->queries);
    farout_release(inquiry->batch.records);
    farout_release(inquiry->leads);
    farout_release(inquiry->wanted);
    farout_release(inquiry->values);
}

farout_status farout_evidence_gather(struct evidence *evidence, struct job *job,
                                     struct tables tables, const struct ranking *ranking,
                                     struct places *places, size_t sample_rows,
                                     struct search_stats *stats, farout_error *error)
{
    struct table_shape shape = farout_table_shape(tables.reference);
    *evidence = (struct evidence){.job = job,
                                  .tables = tables,
                                  .k = (size_t)job->neighbors->k,
                                  .count = (size_t)farout_ranking_count(ranking),
                                  .width = tables.reference->used_count};
    /* The sample has room to spare, so that luck does not fill it before the table's end. */
    double positions = (double)shape.positions, share = (double)sample_rows / (double)shape.rows;
    struct inquiry inquiry = {
        .evidence = evidence,
        .goal = {.k = evidence->k,
                 .score = SCORE_KTH,
                 .threshold = threshold_above(-INFINITY),
                 .foreign = tables_differ(tables)},
        .batch = {.columns = shape.columns, .k = evidence->k, .with_rows = true},
        .sample_room = sample_rows + sample_rows / 4,
        .draws = (size_t)(min_real(share, 1) * positions)};
    shelf_start(&evidence->leads, job, 16);
    shelf_start(&evidence->exhibits, job, 8);
    shelf_start(&inquiry.queries, job, 16);
    farout_status status = inquire(&inquiry, ranking, places, stats, error);
    close_inquiry(&inquiry, stats);
    return status;
}

void farout_evidence_end(struct evidence *evidence)
{
    farout_spill_end(&evidence->leads);
    farout_spill_end(&evidence->exhibits);
    farout_release(evidence->sample);
}

/* ---- Reading ---- */

farout_status farout_evidence_leads(const struct evidence *evidence, size_t first, size_t count,
                                    struct lead *leads, farout_error *error)
{
    size_t each = leads_bytes(evidence);
    return farout_spill_read(&evidence->leads, (int64_t)(first * each), leads, count * each, error);
}

/* The search has read the same row, so none of these steps can fail. Two tables are cleaned alike.
 */
static void clean(const struct table *table, const double *values, double *point)
{
    double *last = point + table->shape.columns - table->used_count;
    memcpy(last, values, table->used_count * sizeof *values);
    scale_row(last, &table->scaling, table->categorical_count, table->used_count);
    if (table->categories)
        farout_categories_expand(table, point);
    if (metric_is_angular(table->job->metric))
        farout_unit_row(point, table->shape.columns, table->job->metric.kind == METRIC_CORRELATION);
}

farout_status farout_evidence_read(const struct evidence *evidence, int64_t exhibit, double *values,
                                   double *point, farout_error *error)
{
    FAROUT_TRY(farout_spill_read(&evidence->exhibits, exhibit, values,
                                 evidence->width * sizeof *values, error));
    if (point)
        clean(evidence->tables.reference, values, point);
    return FAROUT_OK;
}
