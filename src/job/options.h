/* The inside of a set of options. The layers below commands/ do not include this: each gets its own
 * settings from the job. */
#ifndef FAROUT_JOB_OPTIONS_H
#define FAROUT_JOB_OPTIONS_H

#include "base/comm.h"
#include "base/monitor.h"
#include "job/option_table.h"
#include "job/settings/clustering.h"
#include "job/settings/columns.h"
#include "job/settings/device.h"
#include "job/settings/format.h"
#include "job/settings/neighbors.h"
#include "job/settings/outliers.h"
#include "job/settings/output.h"
#include "job/settings/pairwise.h"
#include "job/settings/series.h"
#include "job/settings/table.h"

struct farout_options {
    struct format_settings format;
    struct column_settings columns;
    struct table_settings table;
    struct series_settings series;
    struct device_settings device;
    struct neighbor_settings neighbors;
    struct outlier_settings outliers;
    struct pairwise_settings pairwise;
    struct clustering_settings clustering;
    struct output_settings output;

    struct metric metric;
    farout_input *reference; /* --against or --train; owned */
    int64_t threads;         /* 0 lets the job choose */
    size_t memory;           /* likewise */
    char *temp_dir, *checkpoint;
    bool drop_cache;

    struct callbacks callbacks;
    struct comm *comm; /* NULL for one process; not owned */
};

/* The record of one of the library's keys, or NULL. */
const struct option_record *farout_option_find(const char *name);

/* Fails on options that conflict, whatever the order in which they were set. */
farout_status farout_options_check(const farout_options *options, farout_error *error);
/* Fails if p-values are asked for where there can be none. */
farout_status farout_options_check_p_values(const farout_options *options, farout_error *error);
/* Fails on options that detect cannot combine. */
farout_status farout_options_check_detect(const farout_options *options, farout_error *error);

/* The option that replaces the default search's order of work, such as "--window", or NULL. */
const char *farout_other_schedule(const farout_options *options);

#endif
