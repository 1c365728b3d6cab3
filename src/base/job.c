/* Sets up a run, with defaults that suit the machine and the container it is in. */
#include "base/job.h"

#include "base/numbers.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

/* The number that a cgroup file starts with; SIZE_MAX if it is absent or says "max". */
static size_t cgroup_limit(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return SIZE_MAX;
    char line[64];
    size_t limit = fgets(line, sizeof line, file) ? strtoull(line, NULL, 10) : 0;
    fclose(file);
    return limit ? limit : SIZE_MAX;
}

/* Half, which leaves room for the page cache and for the caller's own data. */
static size_t default_memory(void)
{
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    memory = min_size(memory, cgroup_limit("/sys/fs/cgroup/memory.max"));
    memory = min_size(memory, cgroup_limit("/sys/fs/cgroup/memory/memory.limit_in_bytes"));
    return memory / 2;
}

size_t farout_default_threads(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (size_t)CPU_COUNT(&allowed);
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (size_t)online : 1;
}

farout_status farout_job_start(struct job *job, const farout_options *options, farout_error *error)
{
    size_t memory = options->memory ? options->memory : default_memory();
    size_t threads = options->threads ? options->threads : farout_default_threads();
    /* Each thread has buffers of its own, so a small budget cannot feed many. */
    *job =
        (struct job){.options = options, .threads = clamp_size(memory / (256 * KIB), 1, threads)};
    FAROUT_TRY(farout_budget_new(memory, &job->budget, error));
    FAROUT_TRY(farout_monitor_new(&options->callbacks, &job->monitor, error));
    return farout_workers_new(job->threads, job->monitor, &job->workers, error);
}

void farout_job_end(struct job *job)
{
    farout_workers_free(job->workers);
    farout_monitor_free(job->monitor);
    farout_budget_free(job->budget);
    *job = (struct job){0};
}
