/* Runs a command for the command line. Its files are opened before the work, so that a bad path
 * wastes none, and are committed together after it. */
#include "commands/commands.h"

#include "commands/overwrite.h"
#include "commands/shared.h"
#include "io/input_files.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

struct outputs {
    const struct request *request;
    struct output *output, *stats, *report; /* NULL unless the request names them */
    FILE *stream;                           /* of `output`, or else the request's */
    const char *name;                       /* of that stream, for messages */
    farout_result *result;                  /* NULL for inspect and prepare */
};

/* ---- The files ---- */

/* Refuses a name with another extension, which is likely that of a file that is to be kept. One
 * with none passes, as /dev/stdout must. `reason` starts the message. */
static farout_status check_extension(const char *path, const char *extension, const char *reason,
                                     farout_error *error)
{
    if (!extension_of(path) || has_extension(path, extension))
        return FAROUT_OK;
    return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "%s takes a name that ends in %s, not %s", reason,
                       extension, extension_of(path));
}

static farout_status open_outputs(struct outputs *outputs, farout_error *error)
{
    const struct request *request = outputs->request;
    const struct {
        const char *flag, *path;
        struct output **output;
    } files[] = {{"-o", request->output.path, &outputs->output},
                 {"--stats", request->stats.path, &outputs->stats},
                 {"--report", request->report.path, &outputs->report}};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (!files[i].path)
            continue;
        FAROUT_TRY(farout_open_for_run(request->input, request->options, files[i].path,
                                       files[i].output, error));
        if (!outputs->output && farout_output_replaces(*files[i].output, fileno(request->stream)))
            return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "standard output and %s both go to %s",
                               files[i].flag, files[i].path);
        for (size_t j = 0; j < i; j++)
            if (files[j].path && farout_output_same(*files[j].output, *files[i].output))
                return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "%s and %s both name %s",
                                   files[j].flag, files[i].flag, files[i].path);
    }
    outputs->stream = outputs->output ? farout_output_stream(outputs->output) : request->stream;
    outputs->name = outputs->output ? request->output.path : "standard output";
    if (request->report.path)
        FAROUT_TRY(check_extension(request->report.path, ".html", "--report", error));
    return FAROUT_OK;
}

/* Adds the page and the statistics to an output that has been written, and commits all three. */
static farout_status commit_outputs(const struct outputs *outputs, farout_error *error)
{
    const struct request *request = outputs->request;
    const farout_result *result = outputs->result;
    if (outputs->output && fflush(outputs->stream) != 0)
        return FAROUT_FAIL_IO(error, errno, "cannot write %s", outputs->name);
    if (outputs->report) {
        struct writer page;
        FAROUT_TRY(farout_writer_named(result->kind.writers, "html", &page, error));
        FAROUT_TRY(farout_result_write(result, &page, farout_output_stream(outputs->report),
                                       request->report.path, &request->options->callbacks, error));
    }
    if (outputs->stats &&
        fprintf(farout_output_stream(outputs->stats), "%s\n", farout_result_stats(result)) < 0)
        return FAROUT_FAIL_IO(error, errno, "cannot write %s", request->stats.path);
    struct output *files[] = {outputs->report, outputs->stats, outputs->output};
    return farout_output_commit_all(files, COUNT_OF(files), error);
}

/* ---- A result ---- */

/* NULL for a command that has no formats of its own and does not take --emit. */
static const struct command *command_of(const struct request *request)
{
    switch (request->command) {
    case IN_DETECT:
        return &farout_detect_command;
    case IN_SCORE:
        return &farout_score_command;
    case IN_DUPLICATES:
        return &farout_duplicates_command;
    case IN_MAPPER:
        return &farout_mapper_command;
    case IN_SUBSPACES:
        return &farout_subspaces_command;
    default:
        return NULL;
    }
}

/* It also has the search gather what that format shows. */
static farout_status choose_writer(const struct request *request, struct writer *writer,
                                   farout_error *error)
{
    const struct command *command = command_of(request);
    const struct writer *own = command ? command->kind.writers : NULL;
    struct output_settings *settings = &request->options->output;
    if (request->output_format) {
        FAROUT_TRY(farout_writer_named(own, request->output_format, writer, error));
    } else if (request->output.path) {
        FAROUT_TRY(farout_writer_for_path(own, request->output.path, writer, error));
    } else {
        settings->top_column = isatty(fileno(request->stream));
        *writer = farout_writer_usual(own, settings->top_column);
    }
    settings->report |= writer->page != NULL;
    settings->text_ids = !writer->typed;
    return FAROUT_OK;
}

static farout_status write_result(struct outputs *outputs, search_fn *search, farout_error *error)
{
    const struct request *request = outputs->request;
    struct writer writer;
    FAROUT_TRY(choose_writer(request, &writer, error));
    FAROUT_TRY(open_outputs(outputs, error));
    FAROUT_TRY(farout_writer_check(&writer, outputs->stream, outputs->name, error));
    FAROUT_TRY(search(request->input, request->options, &outputs->result, error));

    struct callbacks callbacks = request->options->callbacks;
    if (!outputs->output || isatty(fileno(outputs->stream)))
        callbacks.progress = NULL; /* it would be mixed into the rows */
    request->before_writing();
    farout_status status = farout_result_write(outputs->result, &writer, outputs->stream,
                                               outputs->name, &callbacks, error);
    return status == FAROUT_ERROR_IO && request->reader_has_left() ? FAROUT_OK : status;
}

/* ---- The commands that write their own output ---- */

static farout_status write_rows(struct outputs *outputs, farout_error *error)
{
    const struct request *request = outputs->request;
    const char *name = request->output_format;
    const struct emit_format *format;
    FAROUT_TRY(farout_emit_format(name, request->output.path, &format, error));
    FAROUT_TRY(open_outputs(outputs, error));
    if (isatty(fileno(outputs->stream))) {
        if (name && strcmp(name, "csv") != 0 && strcmp(name, "tsv") != 0)
            return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "%s is binary: write it to a file", name);
        request->options->callbacks.progress = NULL; /* it would be mixed into the rows */
    }
    request->options->output.text_ids = true; /* the result itself is not written */
    struct emit_target target = {format, outputs->stream, outputs->name,
                                 outputs->output ? NULL : request->reader_has_left};
    return farout_emit_to(command_of(request), &target, request->input, request->options,
                          &outputs->result, error);
}

static farout_status write_distances(struct outputs *outputs, farout_error *error)
{
    const struct request *request = outputs->request;
    const char *path = request->output.path;
    if (!path)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "distances needs -o FILE.npy");
    FAROUT_TRY(check_extension(path, ".npy", "distances writes NPY, so -o", error));
    FAROUT_TRY(open_outputs(outputs, error));
    return farout_distances_to(outputs->stream, path, request->input, request->options,
                               &outputs->result, error);
}

/* The text is collected first, because the progress line must be gone before it is shown. */
static farout_status write_description(struct outputs *outputs, farout_error *error)
{
    const struct request *request = outputs->request;
    const char *format = request->output_format, *path = request->output.path;
    if (!format)
        format = path && has_extension(path, ".json") ? "json" : "table";
    FAROUT_TRY(open_outputs(outputs, error));
    char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size);
    if (!memory)
        return FAROUT_FAIL_MEMORY(error);
    farout_status status = farout_inspect(request->input, request->options, memory, format, error);
    if ((fclose(memory) != 0 || !text) && status == FAROUT_OK)
        status = FAROUT_FAIL_MEMORY(error);
    request->before_writing();
    if (status == FAROUT_OK && fwrite(text, 1, size, outputs->stream) != size &&
        !request->reader_has_left())
        status = FAROUT_FAIL_IO(error, errno, "cannot write %s", outputs->name);
    free(text);
    return status;
}

static farout_status write_store(const struct request *request, farout_error *error)
{
    const char *path = request->output.path;
    if (!path)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "prepare needs -o FILE.farout");
    FAROUT_TRY(check_extension(path, ".farout", "prepare writes a store, so -o", error));
    return farout_prepare(request->input, request->options, path, error);
}

/* ---- The request ---- */

static farout_status write_output(struct outputs *outputs, search_fn *search, farout_error *error)
{
    switch (outputs->request->command) {
    case IN_DISTANCES:
        return write_distances(outputs, error);
    case IN_INSPECT:
        return write_description(outputs, error);
    case IN_PREPARE:
        return write_store(outputs->request, error);
    default:
        if (outputs->request->options->output.emit != EMIT_NONE)
            return write_rows(outputs, error);
        return write_result(outputs, search, error);
    }
}

farout_status farout_request_run(const struct request *request, search_fn *search,
                                 farout_error *error)
{
    FAROUT_TRY(farout_options_check(request->options, error));
    FAROUT_TRY(farout_overwrite_check(request, error));
    request->options->output.report = request->report.path != NULL;
    struct outputs outputs = {.request = request};
    farout_status status = write_output(&outputs, search, error);
    if (status == FAROUT_OK)
        status = commit_outputs(&outputs, error);
    farout_result_free(outputs.result);
    farout_output_close(outputs.output);
    farout_output_close(outputs.stats);
    farout_output_close(outputs.report);
    if (status == FAROUT_OK)
        farout_overwrite_mark(request);
    return status;
}
