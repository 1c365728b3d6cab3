/* Reads rows out of a slice that has been decoded. */
#ifndef FAROUT_SOURCE_GROUPS_SLICE_READ_H
#define FAROUT_SOURCE_GROUPS_SLICE_READ_H

#include "source/groups/slices.h"

/* Where the bytes of a slice lie. */
struct slice_view {
    const struct slicer *slicer;
    struct slice slice;
    const char *memory; /* NULL if they are in `file`, at the slice's offset */
    int file;
    char *buffer; /* of source->lane_bytes, for reading the file */
};

/* Fills the target's columns that are not derived. The slice must have the positions. */
farout_status farout_slice_read(const struct slice_view *view, struct range positions,
                                struct target target, farout_error *error);

#endif
