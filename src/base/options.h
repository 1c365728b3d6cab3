/* The parsed options. A text option that was not set is NULL. */
#ifndef FAROUT_BASE_OPTIONS_H
#define FAROUT_BASE_OPTIONS_H

#include "base/monitor.h"

#include <stdbool.h>

enum score_kind { SCORE_KTH, SCORE_MEAN, SCORE_MEDIAN, SCORE_SUM };
enum algorithm { ALGORITHM_DEFAULT, ALGORITHM_BRUTE };
enum device_kind { DEVICE_AUTO, DEVICE_CPU, DEVICE_CUDA };

/* Which rows `detect` reports: the one of -n, --fraction, --radius and --min-score that was set. */
enum selection { SELECT_DEFAULT, SELECT_COUNT, SELECT_FRACTION, SELECT_RADIUS, SELECT_MIN_SCORE };

struct farout_options {
    /* The search */
    int64_t k; /* 5 */
    enum selection selection;
    int64_t n;             /* 30 */
    double fraction;       /* in (0, 1] */
    double min_score;      /* the value of --radius or --min-score */
    double threshold_hint; /* NaN when not set */
    enum score_kind score;
    enum algorithm algorithm;

    /* Resources. 0 means that the run chooses. */
    enum device_kind device;
    int device_index;
    size_t threads, memory, device_memory;
    char *temp_dir;

    /* Output */
    bool raw_text;

    struct callbacks callbacks;
};

#endif
