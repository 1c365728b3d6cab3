/* --emit: runs a search, and then writes the input's own rows. */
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
    const struct emit_rules *rules = run->command->emit;
    struct scored_rows scored = {0};
    farout_status status = FAROUT_OK;
    if (rules->noun && run->options.output.emit != rules->listed)
        status = farout_scored_find(&scored, table, error);
    if (status == FAROUT_OK)
        status = farout_guard_emit(run->job, run->tables, scored.unscored, error);
    if (status == FAROUT_OK)
        status = farout_emit_rows(run->context, table, run->result, rules, &scored,
                                  &run->stats.search, error);
    farout_mapped_array_close(&scored.flags);
    return status;
}

static farout_status run_on_copy(const struct command *command, const struct emit_target *target,
                                 const farout_input *input, const farout_options *options,
                                 farout_result **result, farout_error *error)
{
    struct arrow_copy *copy;
    farout_status status = farout_arrow_copy_new(input, options, &copy, error);
    farout_input copied = *input;
    copied.arrow = farout_arrow_copy_open;
    copied.context = copy;
    if (status == FAROUT_OK)
        status = farout_run(command, (void *)target, &copied, options, result, error);
    farout_arrow_copy_free(copy);
    return status;
}

static farout_status check_choice(const struct command *command, enum emit emit,
                                  farout_error *error)
{
    const struct emit_rules *rules = command->emit;
    if (emit == EMIT_NONE)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "writing rows needs the option \"emit\": %s",
                           rules->choices);
    if (emit == EMIT_ALL || emit == EMIT_UNSCORED || emit == rules->listed || emit == rules->others)
        return FAROUT_OK;
    return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "%s takes --emit %s%s",
                       command->kind.function + strlen("farout_"), rules->choices,
                       emit == EMIT_OUTLIERS || emit == EMIT_INLIERS
                           ? "; it is detect that tells outliers from inliers"
                           : "");
}

farout_status farout_emit_to(const struct command *command, const struct emit_target *target,
                             const farout_input *input, const farout_options *options,
                             farout_result **result, farout_error *error)
{
    *result = NULL;
    FAROUT_TRY(check_choice(command, options->output.emit, error));
    if (options->output.explain)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "--explain adds columns to the ranking, which --emit does not write; "
                           "--report shows the explanations beside it");
    FAROUT_TRY(farout_emit_check_format(target, error));
    FAROUT_TRY(farout_options_check(options, error));
    struct command emitting = *command;
    emitting.open = open_and_check;
    emitting.write = write_rows;
    return input->arrow ? run_on_copy(&emitting, target, input, options, result, error)
                        : farout_run(&emitting, (void *)target, input, options, result, error);
}

static farout_status emit_to_file(const struct command *command, const farout_input *input,
                                  const farout_options *options, const char *path,
                                  farout_result **result, farout_error *error)
{
    *result = NULL;
    if (!input || !options || !path)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "writing rows needs an input, options and a path");
    struct emit_target target = {.name = path};
    struct output *output;
    FAROUT_TRY(farout_emit_format(NULL, path, &target.format, error));
    FAROUT_TRY(farout_open_for_run(input, options, path, &output, error));
    target.stream = farout_output_stream(output);
    farout_status status = farout_emit_to(command, &target, input, options, result, error);
    return farout_run_commit(output, status, result, error);
}

farout_status farout_emit(const farout_input *input, const farout_options *options,
                          const char *path, farout_result **result, farout_error *error)
{
    return emit_to_file(&farout_detect_command, input, options, path, result, error);
}

farout_status farout_emit_scores(const farout_input *input, const farout_options *options,
                                 const char *path, farout_result **result, farout_error *error)
{
    return emit_to_file(&farout_score_command, input, options, path, result, error);
}

farout_status farout_emit_duplicates(const farout_input *input, const farout_options *options,
                                     const char *path, farout_result **result, farout_error *error)
{
    return emit_to_file(&farout_duplicates_command, input, options, path, result, error);
}
