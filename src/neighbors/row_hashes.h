/* Sorts rows by a hash of their values, so that equal rows come together. */
#ifndef FAROUT_NEIGHBORS_ROW_HASHES_H
#define FAROUT_NEIGHBORS_ROW_HASHES_H

#include "io/spill/triples.h"
#include "search/tables.h"

/* Among equal rows the reference's come first, and those of a table are in order. */
struct row_hash {
    uint64_t hash[2];
    uint64_t tagged_row; /* with FROM_QUERIES, unless it is the reference's */
};

#define FROM_QUERIES (UINT64_C(1) << 63)

struct row_hashes {
    struct sorter *sorted; /* of `struct row_hash`, for the rows of both tables */
    /* Whether rows may be at distance 0 without being equal, because a distance may underflow. */
    bool may_underflow;
};

/* Free `hashes->sorted` whether or not this succeeds. */
farout_status farout_row_hashes_find(struct job *job, struct tables tables,
                                     struct row_hashes *hashes, struct search_stats *stats,
                                     farout_error *error);

#endif
