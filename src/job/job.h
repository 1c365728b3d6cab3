/* What every part of one run shares: its options, memory budget, threads and monitor. */
#ifndef FAROUT_JOB_JOB_H
#define FAROUT_JOB_JOB_H

#include "base/budget.h"
#include "base/workers.h"
#include "job/options.h"

struct checkpoint;

struct job {
    const farout_options *options;
    const char *temp_dir;
    struct budget *budget;
    struct monitor *monitor;
    struct workers *workers;
    size_t threads;                /* the size of `workers` */
    struct checkpoint *checkpoint; /* NULL for none; whoever opens it closes it */

    /* How its tables are opened. */
    bool unscaled;       /* --scale auto means none */
    bool given_ids_only; /* columns that are left out for their meaning are not shown */
    bool storing;        /* the table is to be written as a store */
    bool first_defaults; /* it resumes a checkpoint of farout 0.1, and has the defaults of that */
    bool first_keys; /* its categories must match those of a checkpoint or store of farout 0.1 */
};

/* The processors that this process may use. */
size_t farout_default_threads(void);
/* A share of the memory that it may use. */
size_t farout_default_memory(void);

/* End the job whether or not starting it succeeded. */
farout_status farout_job_start(struct job *job, const farout_options *options, farout_error *error);
void farout_job_end(struct job *job);

#endif
