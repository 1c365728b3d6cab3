/* Copies a job, and gives the copy a monitor, and perhaps a budget and a thread, of its own. */
#include "job/subjob.h"

static void pass_notice(void *monitor, const char *text)
{
    farout_monitor_notice(monitor, "%s", text);
}

static int is_cancelled(void *monitor)
{
    return farout_monitor_check(monitor, NULL) != FAROUT_OK;
}

static farout_status set_apart(struct subjob *subjob, size_t bytes, farout_error *error)
{
    struct job *job = &subjob->job;
    FAROUT_TRY(farout_budget_charge(subjob->parent->budget, bytes, error));
    subjob->own_bytes = bytes;
    subjob->cpu.kind = DEVICE_CPU;
    job->device = &subjob->cpu;
    job->threads = 1;
    job->workers = NULL;
    FAROUT_TRY(farout_budget_new(bytes, &job->budget, error));
    return farout_workers_new(1, job->monitor, &job->workers, error);
}

farout_status farout_subjob_start(struct subjob *subjob, struct job *parent, size_t own_bytes,
                                  farout_error *error)
{
    *subjob = (struct subjob){.job = *parent, .parent = parent};
    subjob->callbacks =
        (struct callbacks){.notice = pass_notice,
                           .notice_context = parent->monitor,
                           .cancel = parent->callbacks->cancel ? is_cancelled : NULL,
                           .cancel_context = parent->monitor};
    subjob->job.callbacks = &subjob->callbacks;
    subjob->job.checkpoint = NULL;
    FAROUT_TRY(farout_monitor_new(&subjob->callbacks, &subjob->job.monitor, error));
    return own_bytes > 0 ? set_apart(subjob, own_bytes, error) : FAROUT_OK;
}

void farout_subjob_end(struct subjob *subjob)
{
    if (subjob->own_bytes == 0) {
        farout_monitor_free(subjob->job.monitor);
        return;
    }
    farout_job_end(&subjob->job);
    farout_budget_refund(subjob->parent->budget, subjob->own_bytes);
}
