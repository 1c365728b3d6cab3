/* farout detect: ranks the outliers of a table. */
#include "commands/shared.h"
#include "delivery.h"

#include <string.h>
#include <unistd.h>

static bool is_binary(const char *format)
{
    return format && strcmp(format, "csv") != 0 && strcmp(format, "tsv") != 0;
}

static farout_status emit_rows(const struct request *request, struct delivery *delivery,
                               farout_result **result, farout_error *error)
{
    struct emit_target target = {.stream = stdout, .name = "standard output"};
    FAROUT_TRY(farout_emit_format(request->output_format, request->output, &target.format, error));
    struct request files = *request; /* the delivery only opens them */
    files.output_format = "csv";
    FAROUT_TRY(farout_delivery_open(&files, farout_detect_command.kind.writers, delivery, error));
    if (delivery->output) {
        target.stream = farout_output_stream(delivery->output);
        target.name = request->output;
    }
    if (isatty(fileno(target.stream))) {
        if (is_binary(request->output_format))
            return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "%s is binary: write it to a file",
                               request->output_format);
        request->options->callbacks.progress = NULL; /* it would land among the rows */
    }
    target.may_stop = delivery->output ? NULL : farout_reader_has_left;
    FAROUT_TRY(farout_emit_to(&target, request->input, request->options, result, error));
    return farout_delivery_complete(delivery, request, *result, error);
}

static farout_status run(const struct request *request, farout_error *error)
{
    if (request->options->output.emit != EMIT_NONE) {
        struct delivery delivery = {0};
        farout_result *result = NULL;
        farout_status status = emit_rows(request, &delivery, &result, error);
        farout_result_free(result);
        farout_delivery_close(&delivery);
        return status;
    }
    return farout_deliver_as(request, farout_detect, farout_detect_command.kind.writers, error);
}

const struct subcommand farout_detect_subcommand = {
    .name = "detect",
    .run = run,
    .reads_input = true,
    .bit = IN_DETECT,
    .summary = "find the rows that lie farthest from their neighbours",
    .description = "Scores each row by the distance to its nearest neighbours, and reports the\n"
                   "highest scores as rank, row (counted from 0) and score. Several inputs are\n"
                   "read as one table; - is standard input.\n",
    .examples = "  The 30 most unusual rows, each with its customer:\n"
                "    farout detect sales.csv --id customer\n"
                "  The top 1,000 by the 12th neighbour, within 4 GiB, to a file:\n"
                "    farout detect survey.npy -k 12 -n 1000 --memory 4G -o outliers.csv\n"
                "  Every row that has fewer than 10 others within a distance of 2.5:\n"
                "    farout detect part-*.csv.gz -k 10 --radius 2.5\n"
                "  The table without its 100 worst rows:\n"
                "    farout detect sales.csv -n 100 --emit inliers -o clean.parquet\n",
};
