/* The options that turn a source into a table: missing values, scaling and the order of a store. */
#ifndef FAROUT_JOB_SETTINGS_TABLE_H
#define FAROUT_JOB_SETTINGS_TABLE_H

#include <stdbool.h>
#include <stdint.h>

enum scale_kind { SCALE_AUTO, SCALE_NONE, SCALE_ZSCORE, SCALE_MINMAX, SCALE_ROBUST };
enum missing_policy { MISSING_DROP, MISSING_MEAN, MISSING_ERROR };

struct table_settings {
    enum scale_kind scale; /* on a prepared store, auto means the scaling that it records */
    bool per_group;        /* each group of --by is scaled and ranked by itself */
    double clip;           /* 0 when not given */
    enum missing_policy missing;
    double max_missing; /* a share of a column's values */
    double max_dropped; /* a share of the rows */
    bool missing_given, max_missing_given, max_dropped_given;
    int64_t shuffle_seed; /* -1 keeps the rows' order */
};

#endif
