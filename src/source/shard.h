/* How the ranks of a cluster divide an input.
 *
 * Its files are laid end to end, and their bytes are cut into equal stretches, one for each rank.
 * Of a matrix that lies in place, a rank takes the rows in its stretch. Any other file goes whole
 * to the rank that has its middle. So the shares follow each other in the order of the ranks. */
#ifndef FAROUT_SOURCE_SHARD_H
#define FAROUT_SOURCE_SHARD_H

#include "source/state.h"

/* Of a file's `size`, this rank has [from, to). */
struct portion {
    int64_t from, to, size;
};

static inline bool has_middle(struct portion portion)
{
    return portion.from <= portion.size / 2 && portion.size / 2 < portion.to;
}

/* Fills a portion for each of the source's files. One process has the whole of each. */
farout_status farout_shard_plan(const struct source *source, struct portion *portions,
                                farout_error *error);

/* Places a part that can be cut, and returns how many of its rows are in the portion. */
int64_t farout_shard_cut(struct part *part, struct portion portion);

/* Once each rank has read its files: sets the source's origin, and makes what was counted of its
 * columns true of the whole input. */
farout_status farout_shard_join(struct source *source, farout_error *error);

#endif
