/* A row's score and its place among the outliers. */
#ifndef FAROUT_METRIC_SCORE_H
#define FAROUT_METRIC_SCORE_H

#include "base/numbers.h"

struct scored_row {
    double score;
    int64_t row;
};

#endif
