/* The row groups of the parts that are decoded where they lie, and not copied: Parquet and Arrow.
 *
 * groups.c lists them as the files are loaded. first_pass.c applies the formulas to them, windows.c
 * gives their numbers at random access, and fetched_ids.c their ids. All of those decode in
 * parallel through decoder.c.
 *
 * A part is copied to temporary storage instead if its pages or its metadata exceed their shares of
 * the budget. With pyarrow's defaults and 30 columns of float32 that is below about 250 MB. A whole
 * row group counts as one page in a list with nulls, in a struct, and in a compressed Arrow
 * file. */
#ifndef FAROUT_SOURCE_GROUPS_GROUPS_H
#define FAROUT_SOURCE_GROUPS_GROUPS_H

#include "source/shard.h"

struct group {
    const struct part *part;
    size_t index;      /* in its file */
    int64_t first;     /* the position of its first row, which may lie before the shard */
    struct range held; /* its positions that are in the shard; never empty */
    struct row_group shape;
    bool rejected; /* none of those rows passes --where, so they are not decoded */
};

struct groups {
    struct group *items; /* in order of position */
    size_t count, capacity;
    bool *shares_field;              /* for each of the files' columns, as in struct column */
    size_t decoder_bytes;            /* the most of any group */
    struct metadata_memory metadata; /* the most of any part */

    struct windows *windows;
    struct fetched_ids *ids;
};

/* The shares of the budget: for all the decoded rows if they fit, for each of two windows on them
 * if they do not, for the decoders, and for the metadata of the files that those keep open. */
enum { WHOLE_SHARE = 4, WINDOW_SHARE = 16, DECODER_SHARE = 16, METADATA_SHARE = 4 };

/* Decoding so many rows takes about as long as starting to decode at another place. */
enum { NEAR_ROWS = 8192 };

/* Adds this rank's groups of a part whose reader has started, and ends the part where the rank's
 * rows end. If the budget is too small to decode them efficiently at random, it adds none and
 * leaves part->place as it is; the reader's next start then gives the rank's rows. */
farout_status farout_row_groups_add(struct source *source, struct part *part, struct reader *reader,
                                    const size_t *places, struct byte_range range,
                                    farout_error *error);

/* Accepts NULL. The windows and ids must have been freed. */
void farout_row_groups_free(struct groups *groups);

/* The group that has a position of a part with PLACE_GROUPS. */
struct group *farout_group_at(const struct groups *groups, int64_t position);

/* One of `count` equal pieces of a range. */
static inline struct range range_piece(struct range range, size_t count, size_t index)
{
    size_t length = (size_t)range_length(range);
    return (struct range){range.first + (int64_t)part_start(length, count, index),
                          range.first + (int64_t)part_start(length, count, index + 1)};
}

/* Into how many pieces to cut `rows` of a group, if `wanted` would do for the threads. */
static inline size_t group_pieces(const struct group *group, int64_t rows, size_t wanted)
{
    return max_size(min_size(wanted, (size_t)(rows / group->shape.least_rows)), 1);
}

#endif
