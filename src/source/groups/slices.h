/* Decoded rows in memory, and how row groups are decoded into it.
 *
 * A slice holds the loaded columns of some rows of one group. It stores them band after band, where
 * a band is the columns of one field: a single column, or the elements of a vector row by row. So
 * fields are decoded side by side, each into memory of its own. */
#ifndef FAROUT_SOURCE_GROUPS_SLICES_H
#define FAROUT_SOURCE_GROUPS_SLICES_H

#include "source/groups/decoder.h"

struct slice {
    const struct group *group;
    struct range positions;
    int64_t offset; /* of its bytes, as if all the slices lay end to end */
};

struct band {
    size_t first_column, end_column; /* among the files'; it has the loaded ones of those */
    size_t slot, width;              /* likewise among the loaded columns */
};

struct slicer {
    const struct source *source;
    struct decoder decoder; /* may be ended once nothing more is to be decoded */
    struct band *bands;
    size_t band_count;
    size_t *band_of;    /* for each slot */
    size_t *first_task; /* working space, for each slice and one more */
};

static inline size_t slice_bytes(struct slice slice)
{
    return (size_t)range_length(slice.positions) * farout_part_row_bytes(slice.group->part);
}

/* Where in a slice's bytes the band's row at `position` starts. */
static inline size_t band_offset(struct slice slice, struct band band, int64_t position)
{
    size_t rows = (size_t)range_length(slice.positions);
    size_t row = (size_t)(position - slice.positions.first);
    return (band.slot * rows + row * band.width) *
           farout_value_size(slice.group->part->layout.type);
}

/* It will decode at most `slices` at once. End it whether or not this succeeds. */
farout_status farout_slicer_start(struct slicer *slicer, struct source *source, size_t slices,
                                  farout_error *error);
void farout_slicer_end(struct slicer *slicer);

/* Decodes slices that follow each other into `memory`, on all of the decoder's lanes. If `counted`,
 * it reports the values as progress. One thread at a time. */
farout_status farout_slices_decode(struct slicer *slicer, const struct slice *slices, size_t count,
                                   char *memory, bool counted, farout_error *error);

#endif
