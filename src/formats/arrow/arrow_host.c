/* The callbacks through which the Arrow module draws on a job. */
#include "formats/arrow/arrow_host.h"

#include "formats/schema.h"
#include "io/file.h"
#include "io/remote.h"
#include "io/spill/file.h"

static void *allocate(void *context, size_t bytes)
{
    struct arrow_host *self = context;
    void *memory = farout_allocate(self->job->budget, bytes, 1, &self->reason);
    if (!memory)
        self->refusal = FAROUT_ERROR_MEMORY;
    return memory;
}

static int temporary_file(void *context)
{
    struct arrow_host *self = context;
    int file = -1;
    self->refusal = farout_spill_file(self->job, &file, &self->reason);
    return file;
}

static bool read_remote(void *context, int64_t offset, void *buffer, size_t bytes)
{
    struct arrow_host *self = context;
    self->refusal = farout_remote_read(self->remote, offset, buffer, bytes, &self->reason);
    return self->refusal == FAROUT_OK;
}

static bool is_cancelled(void *context)
{
    struct arrow_host *self = context;
    self->refusal = farout_monitor_check(self->job->monitor, &self->reason);
    return self->refusal != FAROUT_OK;
}

struct arrow_request farout_arrow_request(struct arrow_host *host)
{
    return (struct arrow_request){.file = -1,
                                  .size = host->remote ? farout_remote_size(host->remote) : 0,
                                  .read = read_remote,
                                  .batch_bytes = farout_batch_bytes(host->job),
                                  .decoder_bytes = farout_budget_limit(host->job->budget) / 5,
                                  .spare_bytes = farout_budget_limit(host->job->budget) / 32,
                                  .allocate = allocate,
                                  .release = farout_release,
                                  .temporary_file = temporary_file,
                                  .is_cancelled = is_cancelled,
                                  .context = host};
}
