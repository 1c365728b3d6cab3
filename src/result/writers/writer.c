/* Picks a format, and gives it the rows of a frame. */
#include "result/writers/writer.h"

#include "base/numbers.h"
#include "result/arrow/file.h"

#include <stdlib.h>
#include <unistd.h>

enum { ROWS_PER_CHECK = 1024, LEAST_BULK_ROWS = 4096 };

static const struct writer common[] = {
    {"csv", ".csv", .layout = &farout_csv_layout},
    {"tsv", ".tsv", .layout = &farout_tsv_layout},
    {"json", ".json", .layout = &farout_json_layout},
    {"jsonl", ".jsonl", .layout = &farout_jsonl_layout},
    {"npy", ".npy", .layout = &farout_npy_layout, .binary = true},
    {"parquet", ".parquet", .binary = true, .typed = true, .container = CONTAINER_PARQUET},
    {"arrow", ".arrow", .binary = true, .typed = true, .container = CONTAINER_IPC_FILE},
    {"table", ".txt", .layout = &farout_aligned_layout},
};

/* The kind's own formats, then the common ones, and then NULL. */
static const struct writer *writer_at(const struct writer *own, size_t index)
{
    for (; own && own->name; own++)
        if (index-- == 0)
            return own;
    return index < COUNT_OF(common) ? &common[index] : NULL;
}

/* `key` is a format's name, or else a path. */
static const struct writer *find(const struct writer *own, struct text key, bool is_path)
{
    const struct writer *writer;
    for (size_t i = 0; (writer = writer_at(own, i)); i++) {
        size_t length = strlen(writer->extension);
        if (!is_path ? text_is(key, writer->name)
                     : key.length >= length && strncasecmp(key.bytes + key.length - length,
                                                           writer->extension, length) == 0)
            break;
    }
    return writer;
}

/* The same for a key that may end in .gz or .zst, if its format is text. */
static bool choose(const struct writer *own, const char *key, bool is_path, struct writer *writer)
{
    enum compression compression = has_extension(key, ".gz")    ? COMPRESSION_GZIP
                                   : has_extension(key, ".zst") ? COMPRESSION_ZSTD
                                                                : COMPRESSION_NONE;
    size_t length = compression ? (size_t)(extension_of(key) - key) : strlen(key);
    const struct writer *found = find(own, (struct text){key, length}, is_path);
    if (!found || (compression && found->binary))
        return false;
    *writer = *found;
    writer->compression = compression;
    return true;
}

struct format_list {
    char text[160];
};

/* Such as "csv, tsv or table". */
static struct format_list list_formats(const struct writer *own, bool by_extension)
{
    struct format_list list = {""};
    const struct writer *writer;
    for (size_t i = 0; (writer = writer_at(own, i)); i++) {
        if (find(own, text_of(writer->name), false) != writer)
            continue;
        size_t used = strlen(list.text);
        const char *joint = writer_at(own, i + 1) ? ", " : " or ";
        snprintf(list.text + used, sizeof list.text - used, "%s%s", used ? joint : "",
                 by_extension ? writer->extension : writer->name);
    }
    return list;
}

struct writer farout_writer_usual(const struct writer *own, bool terminal)
{
    for (const struct writer *writer = own; writer && writer->name; writer++)
        if (writer->usual)
            return *writer;
    return *find(own, text_of(terminal ? "table" : "csv"), false);
}

#define MAY_BE_COMPRESSED "; text may have .gz or .zst after that"

farout_status farout_writer_named(const struct writer *own, const char *name, struct writer *writer,
                                  farout_error *error)
{
    if (!choose(own, name, false, writer))
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "unknown output format '%s': use %s" MAY_BE_COMPRESSED, name,
                           list_formats(own, false).text);
    return FAROUT_OK;
}

farout_status farout_writer_for_path(const struct writer *own, const char *path,
                                     struct writer *writer, farout_error *error)
{
    if (!extension_of(path))
        *writer = farout_writer_usual(own, false);
    else if (!choose(own, path, true, writer))
        return FAROUT_FAIL(
            error, FAROUT_ERROR_USAGE,
            "cannot tell which format to write %s in: end its name with %s" MAY_BE_COMPRESSED, path,
            list_formats(own, true).text);
    return FAROUT_OK;
}

farout_status farout_writer_check(const struct writer *writer, FILE *stream, const char *name,
                                  farout_error *error)
{
    if ((writer->binary || writer->compression) && isatty(fileno(stream)))
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "%s%s is binary: write it to a file",
                           writer->compression ? "compressed " : "", writer->name);
    return writer->typed ? farout_arrow_output_check(writer->container, name, error) : FAROUT_OK;
}

static void measure_row(struct writing *writing, struct sink *counter, const union datum *data)
{
    for (size_t i = 0; i < writing->frame->width; i++) {
        struct extent extent =
            writing->layout->measure(counter, writing->frame->fields[i].type, &data[i]);
        writing->extents[i].left = max_size(writing->extents[i].left, extent.left);
        writing->extents[i].right = max_size(writing->extents[i].right, extent.right);
    }
}

/* Goes through the rows once, to measure them or to write them, until a write fails. */
static farout_status visit_rows(struct writing *writing, union datum *data, bool measuring,
                                farout_error *error)
{
    const struct frame *frame = writing->frame;
    struct monitor *monitor = writing->destination->monitor;
    struct sink counter = {0};
    farout_monitor_phase(monitor, measuring ? "sizing the output" : "writing", "rows", frame->rows);
    for (writing->row = 0; writing->row < frame->rows && !writing->sink.failure; writing->row++) {
        FAROUT_TRY(frame->read(frame->context, writing->row, data, error));
        if (measuring)
            measure_row(writing, &counter, data);
        else
            writing->layout->row(writing, data);
        if ((writing->row + 1) % ROWS_PER_CHECK == 0) {
            farout_monitor_advance(monitor, ROWS_PER_CHECK);
            FAROUT_TRY(farout_monitor_check(monitor, error));
        }
    }
    return FAROUT_OK;
}

static farout_status write_rows(struct writing *writing, union datum *data, farout_error *error)
{
    const struct frame *frame = writing->frame;
    const struct layout *layout = writing->layout;
    bool in_bulk = frame->read_many && frame->rows > LEAST_BULK_ROWS &&
                   (!layout->measure || layout->measures_only_text);
    if (layout->measure && !in_bulk)
        FAROUT_TRY(visit_rows(writing, data, true, error));
    if (layout->begin)
        layout->begin(writing);
    FAROUT_TRY(in_bulk ? farout_write_in_bulk(writing, error)
                       : visit_rows(writing, data, false, error));
    if (layout->end)
        layout->end(writing);
    farout_sink_flush(&writing->sink);
    return farout_sink_check(&writing->sink, writing->destination->name, error);
}

farout_status farout_write_frame(const struct writer *writer, const struct frame *frame,
                                 const struct destination *destination, farout_error *error)
{
    struct writing writing = {
        .frame = frame,
        .layout = writer->layout,
        .destination = destination,
        .terminal = isatty(fileno(destination->stream)),
        .extents = calloc(frame->width, sizeof *writing.extents),
        .sink.stream = destination->stream,
    };
    union datum *data = calloc(frame->width, sizeof *data);
    farout_status status =
        data && writing.extents ? write_rows(&writing, data, error) : FAROUT_FAIL_MEMORY(error);
    free(data);
    free(writing.extents);
    return status;
}
