/* Writes a result in any format: as a frame of entries, or whole by a format of its own. */
#include "result/arrow/save.h"
#include "result/entries.h"
#include "result/page/page.h"

#include <errno.h>

static farout_status read_entries(void *context, int64_t first, size_t count, union datum *data,
                                  farout_error *error)
{
    const farout_result *result = ((const struct entry_reader *)context)->result;
    return result->kind.read(result->content, first, count, data, error);
}

static farout_status read_entry(void *context, int64_t entry, union datum *data,
                                farout_error *error)
{
    return farout_entry_read(context, entry, data, error);
}

static bool has_text_field(const farout_result *result)
{
    for (size_t i = 0; i < result->width; i++)
        if (result->fields[i].type == FIELD_TEXT)
            return true;
    return false;
}

static farout_status write_entries(const farout_result *result, const struct writer *writer,
                                   const struct destination *destination, farout_error *error)
{
    struct entry_reader reader;
    farout_entry_reader_start(&reader, result);
    struct frame frame = {.rows = farout_result_count(result),
                          .width = result->width,
                          .fields = result->fields,
                          .read = read_entry,
                          .context = &reader,
                          .read_many = has_text_field(result) ? NULL : read_entries};
    if (result->extra && writer->layout == &farout_aligned_layout)
        return farout_write_explained_table(writer, &frame, result->extra, destination, error);
    return farout_write_frame(writer, &frame, destination, error);
}

static farout_status write_whole(const farout_result *result, const struct writer *writer,
                                 const struct destination *destination, farout_error *error)
{
    if (writer->page && !result->cleaning)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "the format html needs a run with the option \"report\" set to yes");
    struct sink sink = {.stream = destination->stream};
    FAROUT_TRY(writer->page
                   ? farout_page_write(writer->page, result, &sink, destination->monitor, error)
                   : writer->write(result, &sink, destination->monitor, error));
    farout_sink_flush(&sink);
    return farout_sink_check(&sink, destination->name, error);
}

static farout_status write_plain(const farout_result *result, const struct writer *writer,
                                 const struct destination *destination, farout_error *error)
{
    if (writer->typed)
        return farout_result_write_arrow(result, writer->container, destination, error);
    return (writer->layout ? write_entries : write_whole)(result, writer, destination, error);
}

static farout_status write_compressed(const farout_result *result, const struct writer *writer,
                                      const struct destination *destination, farout_error *error)
{
    struct destination inner = *destination;
    FAROUT_TRY(farout_compress_open(writer->compression, destination->stream, result->job.budget,
                                    &inner.stream, error));
    farout_status status = write_plain(result, writer, &inner, error);
    if ((fclose(inner.stream) != 0 || fflush(destination->stream) != 0) && status == FAROUT_OK)
        return FAROUT_FAIL_IO(error, errno, "cannot write %s", destination->name);
    return status;
}

farout_status farout_result_write(const farout_result *result, const struct writer *writer,
                                  FILE *stream, const char *name, const struct callbacks *callbacks,
                                  farout_error *error)
{
    FAROUT_TRY(farout_writer_check(writer, stream, name, error));
    struct destination destination = {
        .stream = stream, .name = name, .raw_text = result->raw_text, .job = &result->job};
    FAROUT_TRY(farout_monitor_new(callbacks, &destination.monitor, error));
    farout_monitor_expect_end(destination.monitor);
    farout_status status =
        (writer->compression ? write_compressed : write_plain)(result, writer, &destination, error);
    farout_monitor_free(destination.monitor);
    return status;
}

farout_status farout_result_print(const farout_result *result, FILE *stream, const char *format,
                                  farout_error *error)
{
    if (!stream || !format)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "farout_result_print was given NULL");
    struct writer writer;
    FAROUT_TRY(farout_writer_named(result->kind.writers, format, &writer, error));
    return farout_result_write(result, &writer, stream, "the result", &(struct callbacks){0},
                               error);
}
