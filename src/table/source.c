/* Opens the files of an input one after another, and makes a part of each. */
#include "table/source.h"

#include "base/numbers.h"
#include "table/columns.h"
#include "table/computed.h"
#include "table/format.h"
#include "table/formats/arrow_reader.h"
#include "table/number.h"
#include "table/share.h"
#include "table/spool.h"
#include "table/store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define COPY_BYTES (64 * KIB)

/* What is held while one file is opened. */
struct opening {
    struct portion portion;
    struct stream *stream;
    struct reader *reader;
    size_t *places;
    uint8_t *wanted;
};

static farout_status truncated(const struct part *part, int64_t bytes, farout_error *error)
{
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                       "%s is truncated: it ends in row %" PRId64 " of %" PRId64, part->name,
                       bytes / (int64_t)farout_part_row_bytes(part), part->rows);
}

/* Reads to the end of the stream, where a checksum may be waiting. */
static farout_status copy_matrix(struct source *source, struct part *part,
                                 const struct stream *watched, int64_t *size, farout_error *error)
{
    part->place = PLACE_SCRATCH;
    part->layout.offset = source->values.size;
    for (int64_t progress = 0;;) {
        const char *bytes;
        size_t got;
        FAROUT_TRY(farout_stream_peek(part->layout.stream, COPY_BYTES, &bytes, &got, error));
        if (got == 0)
            break;
        FAROUT_TRY(farout_scratch_append(&source->values, bytes, got, error));
        farout_stream_skip(part->layout.stream, got);
        farout_monitor_advance(source->job->monitor, farout_stream_file_bytes(watched) - progress);
        progress = farout_stream_file_bytes(watched);
    }
    part->layout.stream = NULL;
    *size = source->values.size - part->layout.offset;
    return FAROUT_OK;
}

static farout_status add_matrix(struct source *source, struct part *part,
                                const struct opening *opening, farout_error *error)
{
    part->layout = *opening->reader->matrix;
    part->rows = opening->reader->rows;
    part->width = source->file_columns;
    int64_t row_bytes = (int64_t)farout_part_row_bytes(part);
    int64_t size = farout_stream_size(opening->stream) - part->layout.offset;
    if (part->layout.stream)
        FAROUT_TRY(copy_matrix(source, part, opening->stream, &size, error));
    if (part->rows < 0)
        part->rows = (size + row_bytes - 1) / row_bytes;
    if (size < 0 || size / row_bytes < part->rows)
        return truncated(part, size > 0 ? size : 0, error);
    if (part->format == farout_npy_format.name && size > part->rows * row_bytes)
        farout_monitor_notice(source->job->monitor,
                              "%s: ignored %" PRId64 " bytes that follow its first array",
                              part->name, size - part->rows * row_bytes);
    return FAROUT_OK;
}

static farout_status read_rows(struct source *source, struct part *part, struct opening *opening,
                               farout_error *error)
{
    struct job *job = source->job;
    struct reader *reader = opening->reader;
    if (reader->column_count == 0 && reader->rows == 0) {
        if (source->files.count > 1)
            farout_monitor_notice(job->monitor, "%s is empty", part->name);
        return FAROUT_OK;
    }
    part->delimiter = reader->delimiter;
    part->decimal_comma = reader->decimal_comma;
    FAROUT_TRY(farout_check_column_count(part->name, reader->column_count, error));
    if (!source->columns) {
        source->first_file = part->name;
        FAROUT_TRY(farout_columns_adopt(source, reader, error));
        FAROUT_TRY(farout_columns_assign(source, error));
    }
    bool in_place = reader->matrix && !reader->matrix->stream;
    if (!in_place && !has_middle(opening->portion))
        return FAROUT_OK;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, opening->places, source->file_columns, error));
    FAROUT_TRY(farout_columns_match(source, reader, part->name, opening->places, error));
    if (reader->matrix)
        return add_matrix(source, part, opening, error);
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, opening->wanted, reader->column_count, error));
    return farout_spool_batches(source, part, reader, opening->stream, opening->places,
                                opening->wanted, error);
}

/* --emit reads the input again, so it needs a copy of whatever is not a regular file. */
static farout_status locate_file(const struct source *source, const char *path, struct part *part,
                                 farout_error *error)
{
    const farout_options *options = source->job->options;
    part->name = farout_input_name(path);
    part->path = path;
    if (part->name == path)
        stat(path, &part->identity);
    bool reference = farout_options_reference(options) && !source->model.source;
    if (options->emit == EMIT_NONE || reference || S_ISREG(part->identity.st_mode))
        return FAROUT_OK;
    FAROUT_TRY(farout_stream_keep(path, source->job, &part->copy, error));
    snprintf(part->copy_path, sizeof part->copy_path, "/proc/self/fd/%d", part->copy);
    part->path = part->copy_path;
    fstat(part->copy, &part->identity);
    return FAROUT_OK;
}

static farout_status read_file(struct source *source, const char *path, struct part *part,
                               struct opening *opening, farout_error *error)
{
    struct job *job = source->job;
    FAROUT_TRY(locate_file(source, path, part, error));
    FAROUT_TRY(farout_stream_open_as(part->path, part->name, job, &opening->stream, error));
    const struct format *format;
    FAROUT_TRY(farout_format_choose(opening->stream, job->options, &format, error));
    part->format = format->name;
    if (format == &farout_store_format)
        return farout_store_open(source, part, opening->stream, error);

    FAROUT_TRY(format->open(opening->stream, job, &opening->reader, error));
    return read_rows(source, part, opening, error);
}

static void end_opening(struct opening *opening)
{
    if (opening->reader)
        opening->reader->methods->close(opening->reader);
    farout_stream_close(opening->stream);
    farout_release(opening->places);
    farout_release(opening->wanted);
}

static farout_status add_file(struct source *source, const char *path, struct portion portion,
                              farout_error *error)
{
    struct part *part = &source->parts[source->part_count++];
    *part = (struct part){.first = source->positions, .id_index = -1};
    struct opening opening = {.portion = portion};
    cluster_speak(source->cluster, has_middle(portion));
    farout_status status = read_file(source, path, part, &opening, error);
    if (farout_part_confirm(part, error) != FAROUT_OK)
        status = FAROUT_ERROR_DATA;
    if (status == FAROUT_OK && part->place == PLACE_SCRATCH)
        source->bytes_read += part->identity.st_size ? part->identity.st_size
                                                     : farout_stream_file_bytes(opening.stream);
    source->positions += part->place == PLACE_FILE ? farout_share_cut(part, portion) : part->rows;
    end_opening(&opening);
    cluster_speak(source->cluster, cluster_rank(source->cluster) == 0);
    return status;
}

/* 0 if any of the files does not say. */
static int64_t total_size(const struct texts *files)
{
    int64_t total = 0;
    for (size_t i = 0; i < files->count; i++) {
        struct stat status;
        if (stat(files->items[i], &status) != 0 || !S_ISREG(status.st_mode))
            return 0;
        total += status.st_size;
    }
    return total;
}

/* Every rank takes the columns from the first file that has any. */
static farout_status add_portions(struct source *source, struct portion *portions,
                                  farout_error *error)
{
    const struct texts *files = &source->files;
    FAROUT_TRY(farout_share_plan(source, portions, error));
    farout_monitor_phase(source->job->monitor, "reading", "bytes",
                         total_size(files) / (int64_t)cluster_ranks(source->cluster));
    for (size_t i = 0; i < files->count; i++)
        if (portions[i].from < portions[i].to || !source->columns)
            FAROUT_TRY(add_file(source, files->items[i], portions[i], error));
    return FAROUT_OK;
}

static farout_status add_files(struct source *source, farout_error *error)
{
    struct texts *files = &source->files;
    FAROUT_TRY(farout_input_list(source->input, files, error));
    FAROUT_TRY(FAROUT_ALLOCATE(source->job->budget, source->parts, files->count, error));
    struct portion *portions;
    FAROUT_TRY(FAROUT_ALLOCATE(source->job->budget, portions, files->count, error));
    farout_status status = add_portions(source, portions, error);
    farout_release(portions);
    return status;
}

static farout_status add_callers_matrix(struct source *source, farout_error *error)
{
    const farout_input *input = source->input;
    struct part part = {.name = "the input",
                        .format = input->read ? "callback" : "array",
                        .rows = input->rows,
                        .place = input->read ? PLACE_CALLBACK : PLACE_ARRAY,
                        .layout.type =
                            input->type == FAROUT_FLOAT32 ? VALUE_FLOAT32 : VALUE_FLOAT64,
                        .width = (size_t)input->columns,
                        .id_index = -1};
    FAROUT_TRY(FAROUT_ALLOCATE(source->job->budget, source->parts, 1, error));
    source->parts[source->part_count++] = part;
    source->positions = part.rows;
    source->first_file = part.name;

    struct column *columns;
    FAROUT_TRY(FAROUT_ALLOCATE(source->job->budget, columns, part.width, error));
    for (size_t i = 0; i < part.width; i++)
        columns[i].type = part.layout.type;
    struct reader reader = {.columns = columns, .column_count = part.width};
    farout_status status = farout_columns_adopt(source, &reader, error);
    farout_release(columns);
    return status == FAROUT_OK ? farout_columns_assign(source, error) : status;
}

static farout_status add_callers_arrow(struct source *source, farout_error *error)
{
    FAROUT_TRY(FAROUT_ALLOCATE(source->job->budget, source->parts, 1, error));
    struct part *part = &source->parts[source->part_count++];
    *part = (struct part){.name = "the input", .format = "arrow", .id_index = -1};
    farout_monitor_phase(source->job->monitor, "reading", "rows", 0);
    struct opening opening = {.portion = {0, 1, 1}};
    farout_status status =
        farout_arrow_open_input(source->input, source->job, &opening.reader, error);
    if (status == FAROUT_OK)
        status = read_rows(source, part, &opening, error);
    source->positions = part->rows;
    end_opening(&opening);
    return status;
}

static farout_status find_gap_values(struct source *source, farout_error *error)
{
    const char *list = source->job->options->na;
    if (list)
        FAROUT_TRY(FAROUT_ALLOCATE(source->job->budget, source->gap_values, strlen(list), error));
    while (list) {
        double value;
        if (farout_cell_parse(farout_list_next(&list), NOTATION_PLAIN, &value) == CELL_NUMBER)
            source->gap_values[source->gap_value_count++] = value;
    }
    return FAROUT_OK;
}

static farout_status report_conditions(const struct source *source, farout_error *error)
{
    if (source->load_all) /* inspecting */
        return FAROUT_OK;
    if (source->rows == 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "none of the %" PRId64 " rows of %s passes --where",
                           source->all_positions, source->first_file);
    bool two = farout_options_reference(source->job->options);
    farout_monitor_notice(
        source->job->monitor, "%s%s--where kept %" PRId64 " of %" PRId64 " rows (%.3g%%)",
        two ? source->first_file : "", two ? ": " : "", source->rows, source->all_positions,
        100 * (double)source->rows / (double)source->all_positions);
    return FAROUT_OK;
}

farout_status farout_source_open(struct source *source, const farout_input *input, struct job *job,
                                 bool load_all, struct model model, farout_error *error)
{
    *source = (struct source){.job = job, .input = input, .load_all = load_all, .model = model};
    /* Of two tables, each rank has the whole reference. */
    if (model.source || !farout_options_reference(job->options))
        source->cluster = job->options->cluster;
    /* With the lanes' 1/32 and the formulas' 1/128, these stay within the eighth that a table may
     * hold. */
    size_t share = farout_budget_limit(job->budget) / 128;
    farout_scratch_start(&source->values, job, 8 * share);
    farout_scratch_start(&source->id_records, job, 2 * share);
    farout_scratch_start(&source->id_index, job, share);

    FAROUT_TRY(find_gap_values(source, error));
    FAROUT_TRY(input->paths.count > 0 ? add_files(source, error)
               : input->arrow         ? add_callers_arrow(source, error)
                                      : add_callers_matrix(source, error));
    FAROUT_TRY(farout_share_join(source, error));
    if (!source->store)
        source->input_rows = source->all_positions;
    if (source->all_positions == 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s%s has no rows%s", source->parts[0].name,
                           source->files.count > 1 ? ", like the other files," : "",
                           source->columns ? "" : ": it is empty");
    source->rows = source->all_positions;
    FAROUT_TRY(farout_lanes_start(source, error));
    if (source->computed)
        FAROUT_TRY(farout_computed_finish(source, error));
    return has_conditions(source) ? report_conditions(source, error) : FAROUT_OK;
}

void farout_source_close(struct source *source)
{
    farout_lanes_end(source);
    for (size_t i = 0; i < source->column_count; i++) {
        free(source->columns[i].name);
        free(source->columns[i].first_word);
    }
    for (size_t i = 0; i < source->part_count; i++)
        if (source->parts[i].path == source->parts[i].copy_path)
            close(source->parts[i].copy);
    farout_release(source->columns);
    farout_release(source->ids);
    farout_release(source->matches);
    farout_release(source->gap_values);
    farout_release(source->parts);
    farout_store_free(source->store);
    farout_computed_free(source->computed);
    farout_release(source->index_window.buffer.bytes);
    farout_release(source->record_window.buffer.bytes);
    farout_scratch_end(&source->values);
    farout_scratch_end(&source->id_index);
    farout_scratch_end(&source->id_records);
    farout_texts_free(&source->files);
}
