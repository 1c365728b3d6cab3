/* Gaussian sums from the distances between a packed reader's rows, with the bits that the CPU gives
 * when the dropped rows are in their places. */
#ifndef FAROUT_PAIRWISE_PACKED_SUMS_H
#define FAROUT_PAIRWISE_PACKED_SUMS_H

#include "io/spill/sorter.h"
#include "pairwise/all_pairs.h"

/* Receives some kept rows' numbers, each with its sum over the others. It may change them. */
typedef farout_status sums_fn(void *context, struct row_value *sums, size_t count,
                              farout_error *error);

struct packed_sums {
    struct job *job;
    const struct row_reader *reader;
    double bandwidth;
    size_t side; /* of the plan that was made before the reader was packed */

    sums_fn *on_sums;
    void *context;
    struct search_stats *stats;
};

/* May take all that is left of the job's budget, so `on_sums` cannot allocate. */
farout_status farout_packed_sums_run(const struct packed_sums *request, farout_error *error);

#endif
