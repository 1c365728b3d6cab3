/* farout_prepare: cleans a table once, and saves it as a store. */
#include "commands/run.h"
#include "io/input_files.h"
#include "table/state.h"

#include <inttypes.h>

struct store_target {
    const char *path;
    struct output *output;
};

static farout_status scan(struct run *run, farout_error *error)
{
    run->job->storing = true;
    return farout_table_open_scanned(run->input, run->job, false, &run->tables.queries, error);
}

static farout_status save(struct run *run, farout_error *error)
{
    const struct store_target *target = run->context;
    struct table *table = run->tables.queries;
    int file = fileno(farout_output_stream(target->output));
    FAROUT_TRY(farout_store_write(table, file, target->path, error));
    FAROUT_TRY(farout_output_commit(target->output, error));
    farout_monitor_notice(run->job->monitor, "wrote %" PRId64 " rows of %zu columns to %s",
                          table->shape.rows, table->used_count, target->path);
    return FAROUT_OK;
}

static const struct command command = {
    .scales = true, .shows_semantic_types = true, .open = scan, .write = save};

farout_status farout_prepare(const farout_input *input, const farout_options *options,
                             const char *path, farout_error *error)
{
    if (!input || !options || !path)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "farout_prepare needs an input, options and a path");
    struct store_target target = {.path = path};
    FAROUT_TRY(farout_open_for_run(input, options, path, &target.output, error));
    farout_status status = farout_run(&command, &target, input, options, NULL, error);
    farout_output_close(target.output);
    return status;
}
