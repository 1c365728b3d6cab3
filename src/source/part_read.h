/* Reads the matrices of a source's parts, wherever they lie. */
#ifndef FAROUT_SOURCE_PART_READ_H
#define FAROUT_SOURCE_PART_READ_H

#include "source/state.h"
#include "source/target.h"

#define CACHED_BYTES (256 * KIB) /* fits in any core's second-level cache */

/* What one thread needs to read. */
struct lane {
    char *buffer;            /* of source->lane_bytes */
    const struct part *open; /* the part that `file` belongs to */
    int file;
    bool direct; /* `file` bypasses the page cache */

    /* The page of `file` that the last small read fell in, since a sample of narrow rows takes many
     * from each. `page` is NULL if the budget has no room for it. */
    char *page;
    int64_t page_end; /* in the file; 0 until a page has been read */
};

farout_status farout_lanes_start(struct source *source, farout_error *error);
void farout_lanes_end(struct source *source);

/* As farout_source_read, but without derived columns and --where. */
farout_status farout_parts_read(struct source *source, size_t lane, int64_t first, size_t count,
                                struct target target, int64_t *rows, farout_error *error);

/* Copies positions of one part as they are, at most lane_bytes in all: whole rows, or if the part
 * is column-major, `count` values of each column, of which only the `wanted` are filled. */
farout_status farout_part_copy(struct source *source, size_t lane, int64_t first, size_t count,
                               const uint8_t *wanted, char *to, farout_error *error);

/* Puts one value of a loaded column, or of a matrix, as text, into source->id_text. */
farout_status farout_part_format(struct source *source, const struct part *part, int64_t position,
                                 size_t column, size_t *length, farout_error *error);

#endif
