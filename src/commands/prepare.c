/* farout_prepare: cleans a table once, and saves it as a store. */
#include "result/result.h"
#include "source/store.h"

#include <inttypes.h>

static farout_status save(const farout_input *input, struct job *job, struct output *output,
                          const char *path, farout_error *error)
{
    struct table *table;
    FAROUT_TRY(farout_table_open_scanned(input, job, false, &table, error));
    farout_status status =
        farout_store_write(table, fileno(farout_output_stream(output)), path, error);
    if (status == FAROUT_OK)
        status = farout_output_commit(output, error);
    if (status == FAROUT_OK)
        farout_monitor_notice(job->monitor, "wrote %" PRId64 " rows of %zu columns to %s",
                              table->shape.rows, table->used_count, path);
    farout_table_close(table);
    return status;
}

farout_status farout_prepare(const farout_input *input, const farout_options *options,
                             const char *path, farout_error *error)
{
    if (!input || !options || !path)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "farout_prepare needs an input, options and a path");
    struct output *output;
    FAROUT_TRY(farout_open_for_run(input, options, path, &output, error));
    struct job job;
    farout_status status = farout_job_start(&job, options, error);
    job.storing = true;
    if (status == FAROUT_OK)
        status = save(input, &job, output, path, error);
    farout_job_end(&job);
    farout_output_close(output);
    return status;
}
