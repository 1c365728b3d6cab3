/* farout_inspect: scans a table and describes it. */
#include "result/table_description.h"
#include "table/cleaned.h"

farout_status farout_inspect(const farout_input *input, const farout_options *options, FILE *stream,
                             const char *format, farout_error *error)
{
    if (!input || !options || !stream || !format)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "farout_inspect needs an input, options, a stream and a format");
    bool json = strcmp(format, "json") == 0;
    if (!json && strcmp(format, "table") != 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "a table is described as table or json, not as '%s'", format);
    struct job job;
    struct table *table = NULL;
    farout_status status = farout_job_start(&job, options, error);
    job.given_ids_only = true;
    if (status == FAROUT_OK)
        status = farout_table_open_scanned(input, &job, true, &table, error);
    if (status == FAROUT_OK)
        status = farout_table_describe(table, stream, json, error);
    farout_table_close(table);
    farout_job_end(&job);
    return status;
}
