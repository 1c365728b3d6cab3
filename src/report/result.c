/* Reads, prints, saves and frees a result. */
#include "report/result.h"

#include "report/ids.h"

#include <inttypes.h>
#include <stdlib.h>

enum { ENTRIES_PER_READ = 1024 };

int64_t farout_result_count(const farout_result *result)
{
    return farout_ranking_count(result->ranking);
}

const char *farout_result_stats(const farout_result *result)
{
    return result->stats;
}

farout_status farout_result_read(const farout_result *result, int64_t first, int64_t count,
                                 int64_t *rows, double *scores, farout_error *error)
{
    int64_t total = farout_result_count(result);
    if (first < 0 || count < 0 || first > total || count > total - first)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "cannot read %" PRId64 " entries from entry %" PRId64
                           " of a result that has %" PRId64,
                           count, first, total);
    for (int64_t done = 0; done < count; done += ENTRIES_PER_READ) {
        struct scored_row entries[ENTRIES_PER_READ];
        size_t part = min_size((size_t)(count - done), ENTRIES_PER_READ);
        FAROUT_TRY(farout_ranking_read(result->ranking, first + done, part, entries, error));
        for (size_t i = 0; rows && i < part; i++)
            rows[done + i] = entries[i].row;
        for (size_t i = 0; scores && i < part; i++)
            scores[done + i] = entries[i].score;
    }
    return FAROUT_OK;
}

/* A place in a result that is being written. */
struct cursor {
    const farout_result *result;
    struct scored_row entries[ENTRIES_PER_READ];
};

static farout_status read_entry(void *context, int64_t entry, union datum *data,
                                farout_error *error)
{
    struct cursor *cursor = context;
    const farout_result *result = cursor->result;
    size_t index = (size_t)entry % ENTRIES_PER_READ;
    if (index == 0) {
        size_t count = min_size((size_t)(farout_result_count(result) - entry), ENTRIES_PER_READ);
        FAROUT_TRY(farout_ranking_read(result->ranking, entry, count, cursor->entries, error));
    }
    data[0].integer = entry + 1;
    data[1].integer = cursor->entries[index].row;
    data[2].real = cursor->entries[index].score;
    return farout_ids_read(result->ids, entry, data + RANKED_FIELDS, error);
}

farout_status farout_result_write(const farout_result *result, const struct writer *writer,
                                  FILE *stream, const char *name, const struct callbacks *callbacks,
                                  farout_error *error)
{
    struct cursor cursor = {.result = result};
    struct frame frame = {.rows = farout_result_count(result),
                          .width = result->width,
                          .fields = result->fields,
                          .read = read_entry,
                          .context = &cursor};
    struct destination destination = {.stream = stream, .name = name, .raw_text = result->raw_text};
    FAROUT_TRY(farout_monitor_new(callbacks, &destination.monitor, error));
    farout_status status = farout_write_frame(writer, &frame, &destination, error);
    farout_monitor_free(destination.monitor);
    return status;
}

farout_status farout_result_print(const farout_result *result, FILE *stream, const char *format,
                                  farout_error *error)
{
    if (!stream || !format)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "farout_result_print was given NULL");
    const struct writer *writer;
    FAROUT_TRY(farout_writer_named(format, &writer, error));
    return farout_result_write(result, writer, stream, "the result", &(struct callbacks){0}, error);
}

farout_status farout_open_apart(const farout_input *input, const char *path, struct output **output,
                                farout_error *error)
{
    *output = NULL;
    if (farout_input_contains(input, path))
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "%s is part of the input, and will not be overwritten", path);
    return farout_output_open(path, output, error);
}

farout_status farout_result_save(const farout_result *result, const char *path, farout_error *error)
{
    if (!path)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "farout_result_save was given NULL");
    const struct writer *writer;
    struct output *output;
    FAROUT_TRY(farout_writer_for_path(path, &writer, error));
    FAROUT_TRY(farout_open_apart(result->input, path, &output, error));
    farout_status status = farout_result_write(result, writer, farout_output_stream(output), path,
                                               &(struct callbacks){0}, error);
    if (status == FAROUT_OK)
        status = farout_output_commit(output, error);
    farout_output_close(output);
    return status;
}

void farout_result_free(farout_result *result)
{
    if (!result)
        return;
    for (size_t i = RANKED_FIELDS; i < result->width; i++)
        free((char *)result->fields[i].name);
    free(result->fields);
    free(result->stats);
    farout_ids_free(result->ids);
    farout_ranking_free(result->ranking);
    farout_input_free(result->input);
    farout_job_end(&result->job);
    free(result);
}
