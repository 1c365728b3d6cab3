/* The options for the windows of a time series. */
#ifndef FAROUT_JOB_SETTINGS_SERIES_H
#define FAROUT_JOB_SETTINGS_SERIES_H

#include <stdbool.h>
#include <stdint.h>

struct series_settings {
    int64_t window;    /* 0 if the table is not a series */
    int64_t exclusion; /* -1 when not given */
    bool no_normalize;
};

#endif
