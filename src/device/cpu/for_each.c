/* A parallel loop that gives each step the scratch space of the thread that runs it. */
#include "device/cpu/cpu.h"

struct loop {
    const struct cpu *cpu;
    size_t count, tasks;
    step_fn *step;
    const void *context;
};

static farout_status run_steps(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)error;
    const struct loop *loop = context;
    size_t end = part_start(loop->count, loop->tasks, task + 1);
    for (size_t i = part_start(loop->count, loop->tasks, task); i < end; i++)
        loop->step(loop->context, i, &loop->cpu->scratch[worker]);
    return FAROUT_OK;
}

farout_status farout_cpu_for_each(const struct cpu *cpu, size_t count, step_fn *step,
                                  const void *context, farout_error *error)
{
    const struct job *job = cpu->base.job;
    struct loop loop = {cpu, count, min_size(count, max_size(count / 16, 32 * job->threads)), step,
                        context};
    return farout_workers_run(job->workers, loop.tasks, run_steps, &loop, error);
}
