/* Fills a device's slots from a pool of reading threads of its own. */
#include "search/block_loader.h"

#include "metric/euclidean.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    SAMPLE_RUNS = 2048, /* enough that a sorted table is sampled fairly, few enough for a disk */
    LEAST_RUN_ROWS = 4,
    LEAST_PIECE_ROWS = 4096
};

struct block_loader {
    struct row_source source;
    struct table *table; /* if the source is that */
    struct device *device;
    struct workers *readers;
    size_t positions, blocks, slots;
    struct span held[2]; /* what each slot holds in full */
    _Atomic int64_t positions_read;

    /* The fill in progress */
    struct span span;
    size_t slot, pieces;
    bool in_background;
    pthread_t thread;
    atomic_bool abandoned;
    farout_status status;
    farout_error error;
};

static farout_status read_table(void *context, size_t first, const struct piece *piece,
                                farout_error *error)
{
    const struct block_loader *feed = context;
    struct table_shape shape = farout_table_shape(feed->table);
    size_t count = (size_t)range_length(
        overlap((struct range){0, shape.positions}, (int64_t)first, (int64_t)piece->count));
    FAROUT_TRY(farout_table_read(feed->table, piece->lane, (int64_t)first, count, piece->values,
                                 piece->rows, error));
    for (size_t row_bytes = shape.columns * type_bytes(shape.type); count < piece->count; count++) {
        memset((char *)piece->values + count * row_bytes, 0, row_bytes);
        piece->rows[count] = NO_ROW;
    }
    farout_monitor_advance(feed->device->job->monitor, (int64_t)piece->count);
    return FAROUT_OK;
}

static farout_status read_piece(void *context, size_t index, size_t lane, farout_error *error)
{
    struct block_loader *feed = context;
    struct device *device = feed->device;
    struct span span = feed->span;
    if (feed->abandoned)
        return FAROUT_FAIL(error, FAROUT_CANCELLED, "the block is no longer needed");

    struct piece piece = {feed->slot, lane, part_start(span.count, feed->pieces, index), 0, 0, 0};
    piece.count = part_start(span.count, feed->pieces, index + 1) - piece.first;
    size_t gaps = span.extent - span.count;
    size_t skipped = gaps < feed->pieces ? 0 : sample_member(gaps, feed->pieces, index, span.count);
    FAROUT_TRY(device->ops->open_piece(device, &piece, error));
    FAROUT_TRY(
        feed->source.read(feed->source.context, span.first + skipped + piece.first, &piece, error));
    feed->positions_read += (int64_t)piece.count;
    return device->ops->close_piece(device, &piece, error);
}

static void *fill(void *argument)
{
    struct block_loader *feed = argument;
    feed->status = farout_workers_run(feed->readers, feed->pieces, read_piece, feed, &feed->error);
    if (feed->status == FAROUT_OK)
        feed->held[feed->slot] = feed->span;
    return NULL;
}

static void plan_fill(struct block_loader *feed, size_t slot, struct span span)
{
    size_t pieces = span.count < span.extent
                        ? min_size(span.count / LEAST_RUN_ROWS, SAMPLE_RUNS)
                        : min_size(span.count / LEAST_PIECE_ROWS, 4 * feed->device->job->threads);
    feed->pieces = max_size(pieces, divide_up(span.count, feed->device->piece_rows));
    feed->span = span;
    feed->slot = slot;
    feed->held[slot] = (struct span){0};
    feed->abandoned = false;
}

static void join_fill(struct block_loader *feed, bool abandon)
{
    if (!feed->in_background)
        return;
    feed->abandoned = abandon;
    pthread_join(feed->thread, NULL);
    feed->in_background = false;
}

void farout_loader_wait(struct block_loader *feed)
{
    join_fill(feed, false);
}

static bool same_span(struct span a, struct span b)
{
    return a.first == b.first && a.extent == b.extent && a.count == b.count;
}

farout_status farout_loader_load(struct block_loader *feed, struct span span,
                                 const struct span *next, farout_error *error)
{
    bool expected = feed->in_background && same_span(feed->span, span);
    join_fill(feed, !expected);
    if (!expected) {
        feed->status = FAROUT_OK;
        if (!same_span(feed->held[0], span) && !same_span(feed->held[1], span)) {
            plan_fill(feed, 0, span);
            fill(feed);
        }
    }
    if (feed->status != FAROUT_OK)
        return FAROUT_FAIL(error, feed->status, "%s", feed->error.message);

    size_t slot = same_span(feed->held[0], span) ? 0 : 1;
    if (next && feed->slots == 2 && !same_span(*next, span) &&
        !same_span(*next, feed->held[1 - slot])) {
        plan_fill(feed, 1 - slot, *next);
        /* Without a thread, the next load reads the block itself. */
        feed->in_background = pthread_create(&feed->thread, NULL, fill, feed) == 0;
    }
    return feed->device->ops->group(feed->device, slot, span.count, error);
}

farout_status farout_loader_once(struct device *device, struct row_source source, size_t first,
                                 size_t count, farout_error *error)
{
    struct block_loader feed = {.source = source, .device = device};
    plan_fill(&feed, 0, (struct span){first, count, count});
    FAROUT_TRY(farout_workers_run(device->job->workers, feed.pieces, read_piece, &feed, error));
    return device->ops->group(device, 0, count, error);
}

/* Ranks all have as many blocks. A share with too few rows for that is padded with NO_ROW. */
static farout_status reserve_blocks(struct block_loader *feed, struct comm *comm,
                                    farout_error *error)
{
    struct device *device = feed->device;
    size_t host_bytes = farout_budget_available(device->job->budget);
    feed->slots = device->ops->capacity(device, 1, host_bytes) >= feed->positions ? 1 : 2;
    FAROUT_TRY(farout_comm_size(comm, REDUCE_MAX, &feed->slots, error));
    size_t capacity = device->ops->capacity(device, feed->slots, host_bytes);
    /* With no room at all, reserving fails, and says how much is missing. */
    feed->blocks = divide_up(feed->positions, max_size(capacity, 1));
    FAROUT_TRY(farout_comm_size(comm, REDUCE_MAX, &feed->blocks, error));
    feed->positions = max_size(feed->positions, feed->blocks);
    return device->ops->reserve(device, feed->slots, divide_up(feed->positions, feed->blocks),
                                error);
}

static farout_status start_feed(struct row_source source, size_t positions, struct device *device,
                                struct block_loader **out, farout_error *error)
{
    struct block_loader *feed = *out = calloc(1, sizeof *feed);
    if (!feed)
        return FAROUT_FAIL_MEMORY(error);
    feed->source = source;
    feed->device = device;
    feed->positions = positions;
    return farout_workers_new(device->job->threads, device->job->monitor, &feed->readers, error);
}

farout_status farout_loader_new_from(struct row_source source, size_t positions,
                                     struct device *device, struct block_loader **feed,
                                     farout_error *error)
{
    FAROUT_TRY(start_feed(source, positions, device, feed, error));
    return reserve_blocks(*feed, NULL, error);
}

farout_status farout_loader_new(struct table *table, struct device *device,
                                struct block_loader **feed, farout_error *error)
{
    FAROUT_TRY(start_feed((struct row_source){read_table, NULL},
                          (size_t)farout_table_shape(table).positions, device, feed, error));
    (*feed)->source.context = *feed;
    (*feed)->table = table;
    return reserve_blocks(*feed, farout_table_shard(table).comm, error);
}

void farout_loader_free(struct block_loader *feed)
{
    if (!feed)
        return;
    join_fill(feed, true);
    farout_workers_free(feed->readers);
    free(feed);
}

size_t farout_loader_blocks(const struct block_loader *feed)
{
    return feed->blocks;
}

struct span farout_loader_block(const struct block_loader *feed, size_t index)
{
    size_t first = part_start(feed->positions, feed->blocks, index);
    size_t count = part_start(feed->positions, feed->blocks, index + 1) - first;
    return (struct span){first, count, count};
}

void farout_loader_retire(struct block_loader *feed, struct device *device,
                          struct search_stats *stats)
{
    if (feed && feed->positions > 0) {
        stats->passes += (double)feed->positions_read / (double)feed->positions;
        stats->blocks = (int64_t)feed->blocks;
    }
    farout_loader_free(feed);
    if (!device)
        return;
    snprintf(stats->device, sizeof stats->device, "%s", device->name);
    if (!stats->algorithm)
        stats->algorithm = "default";
    stats->pairs += device->pairs;
    stats->peak_device_memory = max_size(stats->peak_device_memory, device->peak_memory);
    device->ops->close(device);
}
