/* farout inspect: describes a table. */
#include "console.h"
#include "delivery.h"
#include "io/input_files.h"
#include "spelling.h"

#include <errno.h>
#include <stdlib.h>

static const char *choose_format(const struct request *request)
{
    if (request->output_format)
        return request->output_format;
    return request->output && farout_has_extension(request->output, ".json") ? "json" : "table";
}

/* The text is gathered first, because the progress line must be gone before it is shown. */
static farout_status describe(const struct request *request, FILE *stream, farout_error *error)
{
    char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size);
    if (!memory)
        return FAROUT_FAIL_MEMORY(error);
    farout_status status =
        farout_inspect(request->input, request->options, memory, choose_format(request), error);
    if ((fclose(memory) != 0 || !text) && status == FAROUT_OK)
        status = FAROUT_FAIL_MEMORY(error);
    farout_console_clear();
    if (status == FAROUT_OK && fwrite(text, 1, size, stream) != size && !farout_reader_has_left())
        status = FAROUT_FAIL_IO(error, errno, "cannot write %s",
                                request->output ? request->output : "standard output");
    free(text);
    return status;
}

static farout_status run(const struct request *request, farout_error *error)
{
    if (!request->output) {
        FAROUT_TRY(describe(request, stdout, error));
        return farout_stdout_finish(request, error);
    }
    struct output *output;
    FAROUT_TRY(
        farout_open_for_run(request->input, request->options, request->output, &output, error));
    farout_status status = describe(request, farout_output_stream(output), error);
    if (status == FAROUT_OK)
        status = farout_output_commit(output, error);
    farout_output_close(output);
    return status;
}

const struct subcommand farout_inspect_subcommand = {
    .name = "inspect",
    .run = run,
    .reads_input = true,
    .bit = IN_INSPECT,
    .summary = "show a table's columns, and what cleaning would do to them",
    .description = "Reads the whole table, and shows its format, its rows, and each column's\n"
                   "type, range, missing share and fate under the options given.\n",
    .examples = "  See which columns would count, and how many rows would be kept:\n"
                "    farout inspect sales.csv --id customer --max-missing 0.2\n",
};
