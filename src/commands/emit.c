/* farout_emit: finds the outliers, and then writes the input's own rows. */
#include "commands/emit.h"

#include "commands/detect.h"
#include "commands/guard.h"
#include "job/options.h"
#include "result/emit/arrow_copy.h"
#include "table/cleaned.h"

/* A window's unscored rows, and the gaps of a table that is not scanned, are found only later. */
static farout_status check(void *context, const struct job *job, struct tables tables,
                           farout_error *error)
{
    const struct emit_target *target = context;
    const struct table *table = tables.queries;
    FAROUT_TRY(farout_emit_check_columns(&table->source, target->format, error));
    int64_t unscored = job->series->window ? 0 : table->source.rows - table->shape.rows;
    return farout_guard_emit(job, tables, unscored, error);
}

static farout_status emit(void *target, farout_result *result, struct tables tables,
                          struct search_stats *stats, farout_error *error)
{
    struct scored_rows scored = {0};
    farout_status status = FAROUT_OK;
    if (result->job.output->emit != EMIT_OUTLIERS)
        status = farout_scored_find(&scored, tables.queries, error);
    if (status == FAROUT_OK)
        status = farout_guard_emit(&result->job, tables, scored.unscored, error);
    if (status == FAROUT_OK)
        status = farout_emit_rows(target, &tables.queries->source, result, &scored, stats, error);
    farout_mapped_array_close(&scored.flags);
    return status;
}

static farout_status detect_in_copy(const struct sequel *sequel, const farout_input *input,
                                    const farout_options *options, farout_result **result,
                                    farout_error *error)
{
    struct arrow_copy *copy;
    farout_status status = farout_arrow_copy_new(input, options, &copy, error);
    farout_input copied = *input;
    copied.arrow = farout_arrow_copy_open;
    copied.context = copy;
    if (status == FAROUT_OK)
        status = farout_detect_then(sequel, &copied, options, result, error);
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
    struct sequel sequel = {.check = check, .run = emit, .context = (void *)target};
    return (input->arrow ? detect_in_copy : farout_detect_then)(&sequel, input, options, result,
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
    return farout_close_with_result(output, status, result, error);
}
