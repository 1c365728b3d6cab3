/* Writes a result in any format: as a frame of entries, or whole by a format of its own. */
#include "base/numbers.h"
#include "result/page/page.h"

/* A result that is being written, and the entries that were last read from it. */
struct cursor {
    const farout_result *result;
    union datum entries[MOST_ENTRIES * MOST_FIELDS];
};

static farout_status read_entries(void *context, int64_t first, size_t count, union datum *data,
                                  farout_error *error)
{
    const farout_result *result = ((const struct cursor *)context)->result;
    return result->kind.read(result->content, first, count, data, error);
}

static farout_status read_entry(void *context, int64_t entry, union datum *data,
                                farout_error *error)
{
    struct cursor *cursor = context;
    const farout_result *result = cursor->result;
    size_t index = (size_t)entry % MOST_ENTRIES, width = result->kind.width;
    if (index == 0) {
        size_t count = min_size((size_t)(farout_result_count(result) - entry), MOST_ENTRIES);
        FAROUT_TRY(read_entries(cursor, entry, count, cursor->entries, error));
    }
    data = mempcpy(data, cursor->entries + index * width, width * sizeof *data);
    for (size_t i = 0; i < ID_SOURCES; i++) {
        struct ids *ids = result->ids[i];
        if (!ids)
            continue;
        FAROUT_TRY(farout_ids_read(ids, entry, error));
        data = mempcpy(data, ids->data, ids->columns * sizeof *data);
    }
    if (result->extra)
        return farout_extra_columns_read(result->extra, entry, 0, result->extra->width, data,
                                         error);
    return FAROUT_OK;
}

static bool has_text(const farout_result *result)
{
    for (size_t i = 0; i < result->width; i++)
        if (result->fields[i].type == FIELD_TEXT)
            return true;
    return false;
}

static farout_status write_entries(const farout_result *result, const struct writer *writer,
                                   const struct destination *destination, farout_error *error)
{
    struct cursor cursor = {.result = result};
    struct frame frame = {.rows = farout_result_count(result),
                          .width = result->width,
                          .fields = result->fields,
                          .read = read_entry,
                          .context = &cursor,
                          .read_many = has_text(result) ? NULL : read_entries};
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

farout_status farout_result_write(const farout_result *result, const struct writer *writer,
                                  FILE *stream, const char *name, const struct callbacks *callbacks,
                                  farout_error *error)
{
    struct destination destination = {
        .stream = stream, .name = name, .raw_text = result->raw_text, .job = &result->job};
    FAROUT_TRY(farout_monitor_new(callbacks, &destination.monitor, error));
    farout_monitor_expect_end(destination.monitor);
    farout_status status =
        (writer->layout ? write_entries : write_whole)(result, writer, &destination, error);
    farout_monitor_free(destination.monitor);
    return status;
}

farout_status farout_result_print(const farout_result *result, FILE *stream, const char *format,
                                  farout_error *error)
{
    if (!stream || !format)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "farout_result_print was given NULL");
    const struct writer *writer;
    FAROUT_TRY(farout_writer_named(result->kind.writers, format, &writer, error));
    return farout_result_write(result, writer, stream, "the result", &(struct callbacks){0}, error);
}
