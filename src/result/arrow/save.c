/* Writes a result as Parquet or Arrow, a batch at a time. */
#include "result/arrow/save.h"

#include "result/arrow/export.h"
#include "result/arrow/file.h"

#include <errno.h>

static farout_status write_batches(struct result_export *export, struct arrow_output *output,
                                   FILE *stream, farout_error *error)
{
    struct monitor *monitor = output->host.job->monitor;
    struct ArrowSchema schema;
    FAROUT_TRY(farout_export_schema(export, &schema, error));
    farout_status status = farout_arrow_output_create(output, stream, &schema, error);
    if (schema.release)
        schema.release(&schema);
    FAROUT_TRY(status);
    for (;;) {
        struct ArrowArray batch;
        FAROUT_TRY(farout_monitor_check(monitor, error));
        FAROUT_TRY(farout_export_next(export, &batch, error));
        if (!batch.release)
            return farout_arrow_output_finish(output, error);
        farout_monitor_advance(monitor, batch.length);
        FAROUT_TRY(farout_arrow_output_append(output, &batch, NULL, error));
    }
}

farout_status farout_result_write_arrow(const farout_result *result, enum arrow_container container,
                                        const struct destination *destination, farout_error *error)
{
    struct job job = *destination->job;
    struct arrow_output output;
    struct result_export export = {0};
    job.monitor = destination->monitor;
    job.workers = NULL;
    farout_monitor_phase(job.monitor, "writing", "rows", result->count);
    farout_status status =
        farout_arrow_output_start(&output, container, destination->name, &job, error);
    if (status == FAROUT_OK)
        status = farout_workers_new(job.threads, job.monitor, &job.workers, error);
    if (status == FAROUT_OK)
        status = farout_export_start(&export, result, true, job.monitor, error);
    if (status == FAROUT_OK)
        status = write_batches(&export, &output, destination->stream, error);
    farout_arrow_output_end(&output);
    farout_export_end(&export);
    farout_workers_free(job.workers);
    if (status == FAROUT_OK && fflush(destination->stream) != 0)
        return FAROUT_FAIL_IO(error, errno, "cannot write %s", destination->name);
    return status;
}
