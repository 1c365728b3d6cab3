/* Loads blocks of a table onto a device, reading the next while the device works on the current. */
#ifndef FAROUT_SEARCH_BLOCK_LOADER_H
#define FAROUT_SEARCH_BLOCK_LOADER_H

#include "device/device.h"
#include "search/tables.h"

/* `count` of the positions in [first, first + extent). If that is not all of them, the span is a
 * sample: many short runs spread evenly over the range. */
struct span {
    size_t first, extent, count;
};

/* The first position of run `index`, when a span is read as that many nearly equal runs. */
static inline size_t span_position(struct span span, size_t runs, size_t index)
{
    size_t gaps = span.extent - span.count;
    return span.first + part_start(span.count, runs, index) +
           (gaps < runs ? 0 : sample_member(gaps, runs, index, span.count));
}

/* Fills the piece with the source's rows from `first` on. Different lanes may call it at once. */
typedef farout_status rows_fn(void *context, size_t first, const struct piece *piece,
                              farout_error *error);

struct row_source {
    rows_fn *read;
    void *context;
    size_t
        least_piece_rows; /* the fewest rows that are worth a task; 0 if they are cheap to make */
};

struct block_loader;

/* Cuts the table into as few equal blocks as the device can hold, given what remains of the job's
 * budget, and reserves the device's slots. Collective if the table is a shard. */
farout_status farout_loader_new(struct table *table, struct device *device,
                                struct block_loader **loader, farout_error *error);
/* The same for rows that a function supplies. That function reports its own progress. */
farout_status farout_loader_new_from(struct row_source source, size_t positions,
                                     struct device *device, struct block_loader **loader,
                                     farout_error *error);
void farout_loader_free(struct block_loader *loader);

size_t farout_loader_blocks(const struct block_loader *loader);
size_t farout_loader_positions(const struct block_loader *loader);
/* An index one past the last block gives a span that starts after the last position. */
struct span farout_loader_block(const struct block_loader *loader, size_t index);
/* The block that holds a position. */
size_t farout_loader_block_at(const struct block_loader *loader, size_t position);

/* Makes `span` the device's current block, freshly grouped. Then starts reading `next`, unless it
 * is NULL. A span that a slot already holds is not read again. */
farout_status farout_loader_load(struct block_loader *loader, struct span span,
                                 const struct span *next, farout_error *error);

/* Counts a block that is not needed in the progress. */
void farout_loader_skip(const struct block_loader *loader);

/* Waits until the loader is no longer reading ahead, so that others may use the table's lanes. */
void farout_loader_wait(struct block_loader *loader);

/* Makes `count` of the source's rows the device's current block, in its first slot. It needs no
 * loader, and reads on the job's own workers. */
farout_status farout_loader_once(struct device *device, struct row_source source, size_t first,
                                 size_t count, farout_error *error);

/* Adds the work of a loader and of its device to `stats`, and frees both. Either may be NULL. */
void farout_loader_close(struct block_loader *loader, struct device *device,
                         struct search_stats *stats);

#endif
