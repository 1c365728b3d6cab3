/* The options that say which rows are outliers, and which algorithm finds them. */
#ifndef FAROUT_JOB_SETTINGS_OUTLIERS_H
#define FAROUT_JOB_SETTINGS_OUTLIERS_H

#include "base/numbers.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>

/* The option that was given to say which rows to report. */
enum selection {
    SELECT_DEFAULT,
    SELECT_COUNT,
    SELECT_FRACTION,
    SELECT_RADIUS,
    SELECT_MIN_SCORE,
    SELECT_FALSE_ALARMS,
    SELECT_FDR
};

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

enum estimator { ESTIMATOR_UNSET = -1, ESTIMATOR_NONE, ESTIMATOR_DISKAWARE, ESTIMATOR_DOLPHIN };

/* What a search over partitions may do, as bits. */
enum optimization {
    RANK_NEIGHBORS = 1 << 0,  /* ROCN: search the nearest partitions first */
    RANK_OUTLIERS = 1 << 1,   /* ROCO: score the sparsest partitions first */
    PRUNE_NEIGHBORS = 1 << 2, /* PPSN: skip a partition beyond the k-th distance */
    PRUNE_OUTLIERS = 1 << 3,  /* PPSO: skip a partition too small across to hold an outlier */
    ALL_OPTIMIZATIONS = (1 << 4) - 1
};

/* The parameters of the published algorithms. Their defaults depend on the algorithm, so each is
 * -1 when not given. */
struct tuning {
    enum estimator estimator;
    int64_t seed, estimates, sample_rows;
    int64_t batch_rows, neighbor_rows, buffer_rows, partition_rows;
    int64_t candidate_batches, sample_batches, ranked_batches;
    int64_t optimizations;
    double inlier_share;
};

struct outlier_settings {
    enum selection selection;
    int64_t n;
    double fraction;          /* in (0, 1] */
    double min_score;         /* the value of --radius or --min-score */
    double false_alarms, fdr; /* in (0, 1] */
    bool p_values;
    double threshold_hint; /* NaN when not given */
    double max_outliers;   /* a share of the rows */
    enum algorithm algorithm;
    struct tuning tuning;
};

static inline bool selects_by_score(const struct outlier_settings *settings)
{
    return settings->selection == SELECT_RADIUS || settings->selection == SELECT_MIN_SCORE;
}

static inline bool selects_by_p(const struct outlier_settings *settings)
{
    return settings->selection == SELECT_FALSE_ALARMS || settings->selection == SELECT_FDR;
}

static inline bool wants_p_values(const struct outlier_settings *settings)
{
    return settings->p_values || selects_by_p(settings);
}

/* The option that asks for them. */
static inline const char *level_option(const struct outlier_settings *settings)
{
    return settings->selection == SELECT_FALSE_ALARMS ? "--false-alarms"
           : settings->selection == SELECT_FDR        ? "--fdr"
                                                      : "--p-values";
}

/* The value of --false-alarms or --fdr, or 1. */
static inline double level_of(const struct outlier_settings *settings)
{
    return settings->selection == SELECT_FALSE_ALARMS ? settings->false_alarms
           : settings->selection == SELECT_FDR        ? settings->fdr
                                                      : 1;
}

/* The least N for which the lowest p-value, 1 / (1 + N), is within that level. */
static inline double rows_for_level(const struct outlier_settings *settings)
{
    double level = level_of(settings), inverse = round(1 / level);
    return 1 / inverse <= level ? inverse - 1 : inverse;
}

/* The value of --radius, or 0. */
static inline double given_radius(const struct outlier_settings *settings)
{
    return settings->selection == SELECT_RADIUS ? fabs(settings->min_score) : 0;
}

/* The most outliers to report among so many rows. A fraction is rounded up as the decimal that the
 * user wrote would be, although 0.07 * 100 is 7.000000000000001. */
static inline int64_t wanted_rows(const struct outlier_settings *settings, int64_t rows)
{
    if (selects_by_score(settings))
        return rows;
    int64_t n = settings->selection == SELECT_FRACTION
                    ? (int64_t)ceil(settings->fraction * (double)rows * (1 - 2 * DBL_EPSILON))
                    : settings->n;
    return n < rows ? n : rows;
}

static inline bool algorithm_needs_cpu(enum algorithm algorithm)
{
    return algorithm == ALGORITHM_DOLPHIN || algorithm == ALGORITHM_DIODE ||
           algorithm == ALGORITHM_RBRP || algorithm == ALGORITHM_RAMASWAMY;
}

/* The estimator that was given, or else the one that the algorithm's authors use. */
static inline enum estimator estimator_of(const struct outlier_settings *settings)
{
    if (settings->tuning.estimator != ESTIMATOR_UNSET)
        return settings->tuning.estimator;
    bool estimates = settings->algorithm == ALGORITHM_DISKAWARE ||
                     settings->algorithm == ALGORITHM_DOLPHIN ||
                     settings->algorithm == ALGORITHM_DROID;
    return estimates ? ESTIMATOR_DOLPHIN : ESTIMATOR_NONE;
}

/* A parameter's value, or `usual` if it was not given. The product of two cannot overflow. */
static inline size_t tuning_size(int64_t parameter, size_t usual)
{
    return min_size(parameter < 0 ? usual : (size_t)parameter, UINT32_MAX);
}

static inline uint64_t tuning_seed(const struct tuning *tuning)
{
    return tuning->seed < 0 ? 0 : (uint64_t)tuning->seed;
}

#endif
