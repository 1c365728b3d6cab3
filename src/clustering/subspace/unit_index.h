/* Each column in sorted order, and which of its places lie within epsilon of each other. This is
 * the only use of the values in finding dense units, so every device finds the same ones. */
#ifndef FAROUT_CLUSTERING_SUBSPACE_UNIT_INDEX_H
#define FAROUT_CLUSTERING_SUBSPACE_UNIT_INDEX_H

#include "clustering/subspace/loaded_table.h"
#include "device/units/words.h"

struct unit_index {
    struct job *job;
    const struct grid *grid;
    struct unit_shape shape;

    uint32_t *words; /* a `struct ranks` */
    /* For each place: below this one, no place holds a later row that is within epsilon. */
    uint32_t *low;

    double units;     /* of all columns; a unit counts once for each of its own */
    double mean_load; /* a row's load is the places from `low` to `high` in all columns */
    size_t most_load;
    size_t largest_chunk; /* the most rows that span less than epsilon in a column */
};

/* Set the first three members and zero the rest. It may be called again with another epsilon, which
 * spares the sorting. Free the index whether or not this succeeds. */
farout_status farout_unit_index_build(struct unit_index *index, double epsilon,
                                      farout_error *error);
void farout_unit_index_free(struct unit_index *index);

static inline size_t index_cells(const struct unit_index *index)
{
    return (size_t)index->shape.rows * index->shape.columns;
}

/* Exact below 2^53 / k, and infinite if too large. */
double farout_choose(size_t n, size_t k);

/* How many threads, up to `most`, can have `bytes` each from half of the free memory. At least 1.
 */
size_t farout_threads_within(const struct job *job, size_t bytes, size_t most);

#endif
