/* Fills a device's slots, using a pool of reading threads that belongs to the loader. */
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
    struct table *table; /* NULL unless the source is a table */
    struct device *device;
    struct workers *readers;
    size_t positions, blocks, slots;
    struct span loaded[2]; /* the span that each slot holds in full */
    size_t positions_read; /* a fill that is abandoned counts in full */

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
    const struct block_loader *loader = context;
    struct table_shape shape = farout_table_shape(loader->table);
    size_t count = (size_t)range_length(
        overlap((struct range){0, shape.positions}, (int64_t)first, (int64_t)piece->count));
    FAROUT_TRY((loader->device->divides ? farout_table_read_directions : farout_table_read)(
        loader->table, piece->lane, (int64_t)first, count, piece->values, piece->rows, error));
    for (size_t row_bytes = shape.columns * type_bytes(loader->device->type); count < piece->count;
         count++) {
        memset((char *)piece->values + count * row_bytes, 0, row_bytes);
        piece->rows[count] = NO_ROW;
    }
    farout_monitor_advance(loader->device->job->monitor, (int64_t)piece->count);
    return FAROUT_OK;
}

static farout_status read_piece(void *context, size_t index, size_t lane, farout_error *error)
{
    struct block_loader *loader = context;
    struct device *device = loader->device;
    struct span span = loader->span;
    if (loader->abandoned)
        return FAROUT_FAIL(error, FAROUT_CANCELLED, "the block is no longer needed");

    struct piece piece = {
        loader->slot, lane, part_start(span.count, loader->pieces, index), 0, 0, 0};
    piece.count = part_start(span.count, loader->pieces, index + 1) - piece.first;
    FAROUT_TRY(device->ops->open_piece(device, &piece, error));
    FAROUT_TRY(loader->source.read(loader->source.context,
                                   span_position(span, loader->pieces, index), &piece, error));
    return device->ops->close_piece ? device->ops->close_piece(device, &piece, error) : FAROUT_OK;
}

static void *fill(void *argument)
{
    struct block_loader *loader = argument;
    loader->status =
        farout_workers_run(loader->readers, loader->pieces, read_piece, loader, &loader->error);
    if (loader->status == FAROUT_OK)
        loader->loaded[loader->slot] = loader->span;
    return NULL;
}

static void plan_fill(struct block_loader *loader, size_t slot, struct span span)
{
    size_t least =
        loader->source.least_piece_rows ? loader->source.least_piece_rows : LEAST_PIECE_ROWS;
    size_t pieces = span.count < span.extent
                        ? min_size(span.count / LEAST_RUN_ROWS, SAMPLE_RUNS)
                        : min_size(span.count / least, 4 * loader->device->job->threads);
    loader->pieces = max_size(pieces, divide_up(span.count, loader->device->piece_rows));
    loader->positions_read += span.count;
    loader->span = span;
    loader->slot = slot;
    loader->loaded[slot] = (struct span){0};
    loader->abandoned = false;
}

static void join_fill(struct block_loader *loader, bool abandon)
{
    if (!loader->in_background)
        return;
    loader->abandoned = abandon;
    pthread_join(loader->thread, NULL);
    loader->in_background = false;
}

void farout_loader_wait(struct block_loader *loader)
{
    join_fill(loader, false);
}

static bool same_span(struct span a, struct span b)
{
    return a.first == b.first && a.extent == b.extent && a.count == b.count;
}

farout_status farout_loader_load(struct block_loader *loader, struct span span,
                                 const struct span *next, farout_error *error)
{
    bool expected = loader->in_background && same_span(loader->span, span);
    join_fill(loader, !expected);
    if (!expected) {
        loader->status = FAROUT_OK;
        if (!same_span(loader->loaded[0], span) && !same_span(loader->loaded[1], span)) {
            plan_fill(loader, 0, span);
            fill(loader);
        }
    }
    if (loader->status != FAROUT_OK)
        return FAROUT_FAIL(error, loader->status, "%s", loader->error.message);

    size_t slot = same_span(loader->loaded[0], span) ? 0 : 1;
    if (next && loader->slots == 2 && !same_span(*next, span) &&
        !same_span(*next, loader->loaded[1 - slot])) {
        plan_fill(loader, 1 - slot, *next);
        /* Without a thread, the next load reads the block itself. */
        loader->in_background = pthread_create(&loader->thread, NULL, fill, loader) == 0;
    }
    return loader->device->ops->group(loader->device, slot, span.count, error);
}

void farout_loader_skip(const struct block_loader *loader)
{
    if (!loader->in_background)
        farout_monitor_advance(loader->device->job->monitor,
                               (int64_t)(loader->positions / loader->blocks));
}

farout_status farout_loader_once(struct device *device, struct row_source source, size_t first,
                                 size_t count, farout_error *error)
{
    struct block_loader loader = {.source = source, .device = device};
    plan_fill(&loader, 0, (struct span){first, count, count});
    FAROUT_TRY(farout_workers_run(device->job->workers, loader.pieces, read_piece, &loader, error));
    return device->ops->group(device, 0, count, error);
}

/* All ranks have the same number of blocks. A shard with too few rows is padded with NO_ROW. */
static farout_status reserve_blocks(struct block_loader *loader, struct comm *comm,
                                    farout_error *error)
{
    struct device *device = loader->device;
    size_t host_bytes = farout_budget_available(device->job->budget);
    size_t most = device->most_block_rows ? device->most_block_rows : SIZE_MAX;
    loader->slots =
        min_size(device_block_rows(device, 1, host_bytes), most) >= loader->positions ? 1 : 2;
    FAROUT_TRY(farout_comm_size(comm, REDUCE_MAX, &loader->slots, error));
    size_t capacity = min_size(device_block_rows(device, loader->slots, host_bytes), most);
    loader->blocks = divide_up(loader->positions, capacity);
    FAROUT_TRY(farout_comm_size(comm, REDUCE_MAX, &loader->blocks, error));
    loader->positions = max_size(loader->positions, loader->blocks);
    return device->ops->reserve(device, loader->slots, divide_up(loader->positions, loader->blocks),
                                error);
}

static farout_status start_loader(struct row_source source, size_t positions, struct device *device,
                                  struct block_loader **out, farout_error *error)
{
    struct block_loader *loader = *out = malloc(sizeof *loader);
    if (!loader)
        return FAROUT_FAIL_MEMORY(error);
    *loader = (struct block_loader){.source = source, .device = device, .positions = positions};
    return farout_workers_new(device->job->threads, device->job->monitor, &loader->readers, error);
}

farout_status farout_loader_new_from(struct row_source source, size_t positions,
                                     struct device *device, struct block_loader **loader,
                                     farout_error *error)
{
    FAROUT_TRY(start_loader(source, positions, device, loader, error));
    return reserve_blocks(*loader, NULL, error);
}

farout_status farout_loader_new(struct table *table, struct device *device,
                                struct block_loader **loader, farout_error *error)
{
    FAROUT_TRY(start_loader((struct row_source){.read = read_table},
                            (size_t)farout_table_shape(table).positions, device, loader, error));
    (*loader)->source.context = *loader;
    (*loader)->table = table;
    return reserve_blocks(*loader, farout_table_shard(table).comm, error);
}

void farout_loader_free(struct block_loader *loader)
{
    if (!loader)
        return;
    join_fill(loader, true);
    farout_workers_free(loader->readers);
    free(loader);
}

size_t farout_loader_blocks(const struct block_loader *loader)
{
    return loader->blocks;
}

size_t farout_loader_positions(const struct block_loader *loader)
{
    return loader->positions;
}

size_t farout_loader_block_at(const struct block_loader *loader, size_t position)
{
    return (size_t)((((__uint128_t)position + 1) * loader->blocks - 1) / loader->positions);
}

struct span farout_loader_block(const struct block_loader *loader, size_t index)
{
    size_t first = part_start(loader->positions, loader->blocks, index);
    size_t count = part_start(loader->positions, loader->blocks, index + 1) - first;
    return (struct span){first, count, count};
}

void farout_loader_close(struct block_loader *loader, struct device *device,
                         struct search_stats *stats)
{
    if (loader && loader->positions > 0) {
        stats->passes += (double)loader->positions_read / (double)loader->positions;
        stats->blocks = (int64_t)loader->blocks;
    }
    farout_loader_free(loader);
    if (!device)
        return;
    snprintf(stats->device, sizeof stats->device, "%s", device->name);
    if (!stats->algorithm)
        stats->algorithm = "default";
    stats->pairs += device->pairs;
    stats->peak_device_memory = max_size(stats->peak_device_memory, device->peak_memory);
    device->ops->close(device);
}
