/* The options of distance matrices and density. */
#ifndef FAROUT_JOB_SETTINGS_PAIRWISE_H
#define FAROUT_JOB_SETTINGS_PAIRWISE_H

#include <stdbool.h>

enum precision { PRECISION_FLOAT64, PRECISION_FLOAT32 };

struct pairwise_settings {
    enum precision precision;
    bool condensed;
    double bandwidth; /* 0 when not given */
    bool log;
};

#endif
