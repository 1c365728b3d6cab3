/* The choice of outlier algorithm, and the parameters of the published ones. */
#ifndef FAROUT_JOB_TUNING_H
#define FAROUT_JOB_TUNING_H

#include "base/error.h"
#include "base/numbers.h"

#include <stdbool.h>

enum algorithm {
    ALGORITHM_DEFAULT,
    ALGORITHM_BRUTE,
    ALGORITHM_ORCA,
    ALGORITHM_DISKAWARE,
    ALGORITHM_DOLPHIN,
    ALGORITHM_DROID,
    ALGORITHM_DIODE,
    ALGORITHM_RBRP,
    ALGORITHM_RAMASWAMY,
    ALGORITHM_SOLVING_SET
};

enum estimator { ESTIMATOR_NONE, ESTIMATOR_DISKAWARE, ESTIMATOR_DOLPHIN };

/* What a search over partitions may do, as bits. */
enum optimization {
    RANK_NEIGHBORS = 1 << 0,  /* ROCN: meet the nearest partitions first */
    RANK_OUTLIERS = 1 << 1,   /* ROCO: score the sparsest partitions first */
    PRUNE_NEIGHBORS = 1 << 2, /* PPSN: skip a partition beyond the k-th distance */
    PRUNE_OUTLIERS = 1 << 3,  /* PPSO: skip a partition too small across to hold an outlier */
    ALL_OPTIMIZATIONS = (1 << 4) - 1
};

/* The tuning options, those that take a whole number first. */
enum knob {
    KNOB_SEED,
    KNOB_ESTIMATES,
    KNOB_SAMPLE_ROWS,
    KNOB_BATCH_ROWS,
    KNOB_NEIGHBOR_ROWS,
    KNOB_BUFFER_ROWS,
    KNOB_CANDIDATE_BATCHES,
    KNOB_SAMPLE_BATCHES,
    KNOB_RANKED_BATCHES,
    KNOB_PARTITION_ROWS,
    KNOB_ESTIMATE,
    KNOB_INLIER_SHARE,
    KNOB_OPTIMIZATIONS,
    WHOLE_KNOBS = KNOB_ESTIMATE
};

struct tuning {
    enum algorithm algorithm;
    unsigned given; /* a bit for each knob that was set; the others' fields are 0 */
    int64_t wholes[WHOLE_KNOBS];
    enum estimator estimator;
    double inlier_share;
    unsigned optimizations;
};

static inline bool tuning_has(const struct tuning *tuning, enum knob knob)
{
    return tuning->given >> knob & 1;
}

/* The knob's value, or `usual` if it was not set. The product of two cannot overflow. */
static inline size_t tuning_size(const struct tuning *tuning, enum knob knob, size_t usual)
{
    return min_size(tuning_has(tuning, knob) ? (size_t)tuning->wholes[knob] : usual, UINT32_MAX);
}

/* As --algorithm spells it. */
const char *farout_algorithm_name(enum algorithm algorithm);
bool farout_algorithm_needs_cpu(enum algorithm algorithm);

/* The estimator that was asked for, or else the algorithm's usual one. */
enum estimator farout_tuning_estimator(const struct tuning *tuning);

/* Fails on an option that the algorithm does not take. */
farout_status farout_tuning_check(const farout_options *options, farout_error *error);

#endif
