/* How the ranks of an MPI run divide an input.
 *
 * Its files are laid end to end, and their bytes are cut into equal ranges, one for each rank.
 * Of a matrix that lies in place, or a file of row groups, a rank takes that share of the rows. Any
 * other file goes whole to the rank that has its middle. So the shards follow each other in the
 * order of the ranks. */
#ifndef FAROUT_SOURCE_SHARD_H
#define FAROUT_SOURCE_SHARD_H

#include "source/state.h"

/* Of a file's `size`, this rank has [from, to). */
struct byte_range {
    int64_t from, to, size;
};

#define WHOLE_FILE ((struct byte_range){0, 1, 1})

static inline bool has_middle(struct byte_range range)
{
    return range.from <= range.size / 2 && range.size / 2 < range.to;
}

/* Gives this rank's bytes of each of the source's files. One process has the whole of each. */
farout_status farout_shard_plan(const struct source *source, struct byte_range *ranges,
                                farout_error *error);

/* For a file that the ranks share: moves part->first back by the rows of lower ranks, and
 * returns the number of this rank's rows. */
int64_t farout_shard_cut(struct part *part, struct byte_range range);

/* Once each rank has read its files: sets the source's origin, and sums its columns' tallies over
 * the ranks. Collective. */
farout_status farout_shard_join(struct source *source, farout_error *error);

#endif
