/* farout_inspect: scans a table and describes it. */
#include "commands/run.h"
#include "result/table_description.h"

struct inspect_target {
    FILE *stream;
    bool json;
};

static farout_status scan(struct run *run, farout_error *error)
{
    return farout_table_open_scanned(run->input, run->job, true, &run->tables.queries, error);
}

static farout_status describe(struct run *run, farout_error *error)
{
    const struct inspect_target *target = run->context;
    return farout_table_describe(run->tables.queries, target->stream, target->json, error);
}

static const struct command command = {.scales = true, .open = scan, .write = describe};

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
    return farout_run(&command, &(struct inspect_target){stream, json}, input, options, NULL,
                      error);
}
