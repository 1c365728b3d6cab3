/* The callbacks through which the Arrow module draws on a job. */
#include "formats/arrow/arrow_host.h"

#include "formats/schema.h"
#include "io/file.h"
#include "io/remote.h"
#include "io/spill/file.h"

#include <string.h>

/* Keeps the first refusal, from whichever thread. Returns whether this is none. */
static bool note(struct arrow_host *self, farout_status status, const farout_error *reason)
{
    farout_status none = FAROUT_OK;
    if (status != FAROUT_OK && atomic_compare_exchange_strong(&self->refusal, &none, status))
        self->reason = *reason;
    return status == FAROUT_OK;
}

static void *allocate(void *context, size_t bytes)
{
    struct arrow_host *self = context;
    farout_error reason;
    void *memory = farout_allocate(self->job->budget, bytes, 1, &reason);
    note(self, memory ? FAROUT_OK : FAROUT_ERROR_MEMORY, &reason);
    return memory;
}

static int temporary_file(void *context)
{
    struct arrow_host *self = context;
    farout_error reason;
    int file = -1;
    note(self, farout_spill_file(self->job, &file, &reason), &reason);
    return file;
}

static bool read_remote(void *context, int64_t offset, void *buffer, size_t bytes)
{
    struct arrow_host *self = context;
    int64_t within = offset + (int64_t)self->remote_end.length - farout_remote_size(self->remote);
    if (within >= 0 && (size_t)within + bytes <= self->remote_end.length && bytes > 0) {
        memcpy(buffer, self->remote_end.bytes + within, bytes);
        return true;
    }
    farout_error reason;
    return note(self, farout_remote_read(self->remote, offset, buffer, bytes, &reason), &reason);
}

static bool is_cancelled(void *context)
{
    struct arrow_host *self = context;
    farout_error reason;
    return !note(self, farout_monitor_check(self->job->monitor, &reason), &reason);
}

struct tasks {
    void (*task)(void *state, size_t index);
    void *state;
};

static farout_status run_task(void *context, size_t item, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct tasks *tasks = context;
    tasks->task(tasks->state, item);
    return FAROUT_OK;
}

static bool run(void *context, size_t count, void (*task)(void *state, size_t index), void *state)
{
    struct arrow_host *self = context;
    farout_error reason;
    struct tasks tasks = {task, state};
    return note(self, farout_workers_run(self->job->workers, count, run_task, &tasks, &reason),
                &reason);
}

/* A batch that is shared among threads must give each of them enough to do. */
static size_t batch_bytes(const struct arrow_host *host)
{
    size_t usual = farout_batch_bytes(host->job);
    size_t shared =
        min_size(usual * host->job->threads, farout_budget_limit(host->job->budget) / 128);
    return host->uses_workers ? max_size(usual, shared) : usual;
}

void farout_arrow_share_memory(const struct arrow_host *host, struct arrow_request *request)
{
    size_t memory = farout_budget_limit(host->job->budget) - host->metadata_bytes;
    request->batch_bytes = batch_bytes(host);
    request->wide_batch_bytes = memory / 4;
    request->decoder_bytes = memory / 5;
    request->spare_bytes = memory / 32;
}

struct arrow_request farout_arrow_request(struct arrow_host *host)
{
    struct arrow_request request = {.file = -1,
                                    .size = host->remote ? farout_remote_size(host->remote) : 0,
                                    .read = read_remote,
                                    .allocate = allocate,
                                    .release = farout_release,
                                    .temporary_file = temporary_file,
                                    .is_cancelled = is_cancelled,
                                    .threads = host->uses_workers ? host->job->threads : 1,
                                    .run = run,
                                    .context = host};
    farout_arrow_share_memory(host, &request);
    return request;
}
