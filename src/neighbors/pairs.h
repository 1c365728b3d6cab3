/* Pairs of rows, kept as triples so that they sort by row, then by distance, then by neighbour. */
#ifndef FAROUT_NEIGHBORS_PAIRS_H
#define FAROUT_NEIGHBORS_PAIRS_H

#include "base/numbers.h"
#include "io/spill/triples.h"

/* A finished sorter can be read as these. The bits of distances are in the distances' own order. */
struct row_pair {
    int64_t row;
    double distance;
    int64_t neighbor;
};

_Static_assert(sizeof(struct row_pair) == sizeof(struct triple), "a pair is a triple");

static inline farout_status add_pair(struct sorter *pairs, struct row_pair pair,
                                     farout_error *error)
{
    struct triple triple = {
        {(uint64_t)pair.row, double_bits(pair.distance), (uint64_t)pair.neighbor}};
    return farout_triples_add(pairs, triple, error);
}

#endif
