/* A job for one of a run's many small tasks, such as the search of one group. It passes on notices
 * and cancellation, but reports no progress and has no checkpoint. */
#ifndef FAROUT_JOB_SUBJOB_H
#define FAROUT_JOB_SUBJOB_H

#include "job/job.h"
#include "job/settings/device.h"

/* It must not be moved once it has started. */
struct subjob {
    struct job job;
    struct job *parent;
    size_t own_bytes;
    struct callbacks callbacks;
    struct device_settings cpu;
};

/* If `own_bytes` is 0 it shares the parent's threads, budget and device. Otherwise it can run
 * beside others: on the calling thread, on the CPU, and within that much of the parent's budget.
 * End it whether or not this succeeds. Ending also accepts one that is all zeros. */
farout_status farout_subjob_start(struct subjob *subjob, struct job *parent, size_t own_bytes,
                                  farout_error *error);
void farout_subjob_end(struct subjob *subjob);

#endif
