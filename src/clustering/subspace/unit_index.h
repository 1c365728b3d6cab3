/* Each column in sorted order, and which of its places (ranks) are within epsilon of each other.
 * The search for dense units uses this index and no values, so all devices find the same units. */
#ifndef FAROUT_CLUSTERING_SUBSPACE_UNIT_INDEX_H
#define FAROUT_CLUSTERING_SUBSPACE_UNIT_INDEX_H

#include "clustering/subspace/loaded_table.h"
#include "device/units/words.h"

struct unit_index {
    struct job *job;
    const struct loaded_table *data;
    struct unit_shape shape;

    uint32_t *words; /* a `struct ranks` */
    /* For each place, the start of its window: no lower place holds a later row within epsilon. */
    uint32_t *low;

    double units;     /* of all columns; a unit counts once for each of its own */
    double mean_load; /* a row's load is the places from `low` to `high` in all columns */
    size_t max_load;
    size_t largest_chunk; /* the most rows that span less than epsilon in a column */
};

/* Before the first call, set `job`, `data` and `shape`, and zero the rest. A later call with
 * another epsilon reuses the sorted order. Free the index whether or not this succeeds. */
farout_status farout_unit_index_build(struct unit_index *index, double epsilon,
                                      farout_error *error);
void farout_unit_index_free(struct unit_index *index);

static inline size_t index_cells(const struct unit_index *index)
{
    return (size_t)index->shape.rows * index->shape.columns;
}

/* n choose k. It is exact below 2^53 / k, and infinite if too large. */
double farout_binomial(size_t n, size_t k);

/* How many threads, from 1 to `most`, can have `bytes` each from half of the free memory. */
size_t farout_threads_within(const struct job *job, size_t bytes, size_t most);

#endif
