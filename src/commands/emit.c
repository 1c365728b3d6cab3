/* farout_emit: finds the outliers, and then writes the input's own rows. */
#include "commands/guard.h"
#include "commands/shared.h"
#include "io/input_files.h"
#include "result/emit/arrow_copy.h"
#include "table/state.h"

/* Refuses before the search whatever is already sure to fail. A window's unscored rows, and the
 * gaps of a table that is not scanned, are found only later. */
static farout_status open_and_check(struct run *run, farout_error *error)
{
    const struct emit_target *target = run->context;
    FAROUT_TRY(farout_run_open(run, error));
    const struct table *table = run->tables.queries;
    FAROUT_TRY(farout_emit_check_columns(&table->source, target->format, error));
    int64_t unscored = run->options.series.window ? 0 : table->source.rows - table->shape.rows;
    return farout_guard_emit(run->job, run->tables, unscored, error);
}

static farout_status write_rows(struct run *run, farout_error *error)
{
    struct table *table = run->tables.queries;
    struct scored_rows scored = {0};
    farout_status status = FAROUT_OK;
    if (run->options.output.emit != EMIT_OUTLIERS)
        status = farout_scored_find(&scored, table, error);
    if (status == FAROUT_OK)
        status = farout_guard_emit(run->job, run->tables, scored.unscored, error);
    if (status == FAROUT_OK)
        status = farout_emit_rows(run->context, &table->source, run->result, &scored,
                                  &run->stats.search, error);
    farout_mapped_array_close(&scored.flags);
    return status;
}

static farout_status detect_and_write(const struct emit_target *target, const farout_input *input,
                                      const farout_options *options, farout_result **result,
                                      farout_error *error)
{
    struct command command = farout_detect_command;
    command.open = open_and_check;
    command.write = write_rows;
    return farout_run(&command, (void *)target, input, options, result, error);
}

static farout_status detect_in_copy(const struct emit_target *target, const farout_input *input,
                                    const farout_options *options, farout_result **result,
                                    farout_error *error)
{
    struct arrow_copy *copy;
    farout_status status = farout_arrow_copy_new(input, options, &copy, error);
    farout_input copied = *input;
    copied.arrow = farout_arrow_copy_open;
    copied.context = copy;
    if (status == FAROUT_OK)
        status = detect_and_write(target, &copied, options, result, error);
    farout_arrow_copy_free(copy);
    return status;
}

farout_status farout_emit_to(const struct emit_target *target, const farout_input *input,
                             const farout_options *options, farout_result **result,
                             farout_error *error)
{
    *result = NULL;
    if (options->output.emit == EMIT_NONE)
        return FAROUT_FAIL(
            error, FAROUT_ERROR_USAGE,
            "farout_emit needs the option \"emit\": outliers, inliers, unscored or all");
    if (options->output.explain)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "--explain adds columns to the ranking, which --emit does not write; "
                           "--report shows the explanations beside it");
    FAROUT_TRY(farout_emit_check_format(target, error));
    FAROUT_TRY(farout_options_check(options, error));
    return (input->arrow ? detect_in_copy : detect_and_write)(target, input, options, result,
                                                              error);
}

farout_status farout_emit(const farout_input *input, const farout_options *options,
                          const char *path, farout_result **result, farout_error *error)
{
    *result = NULL;
    if (!input || !options || !path)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "farout_emit needs an input, options and a path");
    struct emit_target target = {.name = path};
    struct output *output;
    FAROUT_TRY(farout_emit_format(NULL, path, &target.format, error));
    FAROUT_TRY(farout_open_for_run(input, options, path, &output, error));
    target.stream = farout_output_stream(output);
    farout_status status = farout_emit_to(&target, input, options, result, error);
    return farout_run_commit(output, status, result, error);
}
