/* Chooses a file's reader, and either notes where its matrix lies or spools its batches. */
#include "source/load_file.h"

#include "formats/registry.h"
#include "job/settings/format.h"
#include "source/columns.h"
#include "source/formula/computed.h"
#include "source/roles.h"
#include "source/spool.h"
#include "source/store.h"
#include "source/time_units.h"

#include <inttypes.h>

#define COPY_BYTES (64 * KIB)

enum { RECORDING_SHARE = 64 }; /* of the budget; the rest of a recording goes to a file */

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
    part->place = PLACE_SPILL;
    part->layout.offset = source->values.size;
    for (int64_t progress = 0;;) {
        const char *bytes;
        size_t got;
        FAROUT_TRY(farout_stream_peek(part->layout.stream, COPY_BYTES, &bytes, &got, error));
        if (got == 0)
            break;
        FAROUT_TRY(farout_spill_append(&source->values, bytes, got, error));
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
        farout_monitor_notice(opening->job->monitor,
                              "%s: ignored %" PRId64 " bytes that follow its first array",
                              part->name, size - part->rows * row_bytes);
    return FAROUT_OK;
}

/* A column that starts with words may hold only numbers in the rows that pass --where. */
static void load_guessed_columns(struct source *source)
{
    source->loaded_count = 0;
    for (size_t c = 0; c < source->column_count; c++) {
        struct source_column *column = &source->columns[c];
        column->loaded |= column->guessed && !(column->roles & ROLES_UNUSED);
        if (column->loaded)
            column->slot = source->loaded_count++;
    }
}

void farout_recording_end(struct spill_buffer **recording)
{
    if (*recording)
        farout_spill_end(*recording);
    farout_release(*recording);
    *recording = NULL;
}

static void stop_recording(const struct opening *opening)
{
    if (opening->reading->again)
        return;
    farout_stream_stop_recording(opening->stream);
    farout_recording_end(&opening->reading->recordings[opening->file]);
}

static farout_status spool_text(struct source *source, struct part *part,
                                const struct opening *opening, farout_error *error)
{
    struct reading *reading = opening->reading;
    struct reader *reader = opening->reader;
    if (reading->again)
        reader->decimal_comma = reading->decimal_comma;
    part->decimal_comma = reader->decimal_comma;
    bool weigh = !reading->again && source->job->format->decimal == DECIMAL_GUESS;
    if (farout_delimited_survey(reader, weigh) && source->files.count == 1)
        stop_recording(opening);
    FAROUT_TRY(farout_spool_batches(source, part, reader, opening->stream, opening->places,
                                    opening->wanted, error));
    return farout_survey_add(&reading->survey, source, reader, opening->file, opening->places,
                             error);
}

farout_status farout_opening_read(struct source *source, struct part *part, struct opening *opening,
                                  farout_error *error)
{
    struct job *job = opening->job;
    struct reader *reader = opening->reader;
    if (reader->column_count == 0 && reader->rows == 0) {
        if (source->files.count > 1)
            farout_monitor_notice(job->monitor, "%s is empty", part->name);
        return FAROUT_OK;
    }
    part->delimiter = reader->delimiter;
    FAROUT_TRY(farout_check_column_count(part->name, reader->column_count, error));
    if (!source->columns) {
        source->first_file = part->name;
        FAROUT_TRY(farout_columns_adopt(source, reader, error));
        FAROUT_TRY(farout_columns_assign(source, error));
        if (has_conditions(source))
            load_guessed_columns(source);
    }
    bool in_place = reader->matrix && !reader->matrix->stream;
    if (!in_place && !has_middle(opening->portion))
        return FAROUT_OK;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, opening->places, source->file_columns, error));
    FAROUT_TRY(farout_columns_match(source, reader, part->name, opening->places, error));
    if (reader->matrix)
        return add_matrix(source, part, opening, error);
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, opening->wanted, reader->column_count, error));
    if (part->format == farout_delimited_format.name)
        return spool_text(source, part, opening, error);
    FAROUT_TRY(farout_time_units_convert(source, opening->places, &opening->reader, error));
    return farout_spool_batches(source, part, opening->reader, opening->stream, opening->places,
                                opening->wanted, error);
}

/* --emit reads the input again, so it needs a copy of whatever is not a regular file. */
static farout_status locate_file(const struct source *source, const char *path, struct part *part,
                                 farout_error *error)
{
    part->name = farout_input_name(path);
    part->path = path;
    if (part->name == path)
        stat(path, &part->identity);
    if (!source->job->emitting || is_reference(source) || S_ISREG(part->identity.st_mode))
        return FAROUT_OK;
    FAROUT_TRY(farout_stream_keep(path, source->job, &part->copy, error));
    snprintf(part->copy_path, sizeof part->copy_path, "/proc/self/fd/%d", part->copy);
    part->path = part->copy_path;
    fstat(part->copy, &part->identity);
    return FAROUT_OK;
}

/* A pipe is recorded for as long as the table's notation may call for a second reading. */
static farout_status open_stream(const struct part *part, struct opening *opening,
                                 farout_error *error)
{
    struct job *job = opening->job;
    struct spill_buffer **recording = &opening->reading->recordings[opening->file];
    if (S_ISREG(part->identity.st_mode) || job->format->decimal != DECIMAL_GUESS)
        return farout_stream_open_as(part->path, part->name, job, &opening->stream, error);
    if (!opening->reading->again) {
        FAROUT_TRY(FAROUT_ALLOCATE(job->budget, *recording, 1, error));
        farout_spill_start(*recording, job, farout_budget_limit(job->budget) / RECORDING_SHARE);
    }
    if (!*recording)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s cannot be read twice, and the table's decimal mark is not the one "
                           "that its first lines show; give --decimal %s",
                           part->name, opening->reading->decimal_comma ? "comma" : "point");
    return farout_stream_open_recorded(part->path, *recording, job, &opening->stream, error);
}

static farout_status read_file(struct source *source, struct part *part, struct opening *opening,
                               farout_error *error)
{
    struct job *job = opening->job;
    const struct spill_buffer *recording = opening->reading->recordings[opening->file];
    if (recording && recording->size == 0) /* an empty pipe, which could not be opened again */
        return FAROUT_OK;
    if (!opening->reading->again)
        FAROUT_TRY(locate_file(source, source->files.items[opening->file], part, error));
    FAROUT_TRY(open_stream(part, opening, error));
    const struct format *format;
    FAROUT_TRY(farout_format_choose(opening->stream, job->format->format, &format, error));
    if (format != &farout_delimited_format && source->files.count == 1)
        stop_recording(opening);
    part->format = format->name;
    if (format == &farout_store_format)
        return farout_store_open(source, part, opening->stream, error);

    FAROUT_TRY(format->open(opening->stream, job, &opening->reader, error));
    return farout_opening_read(source, part, opening, error);
}

void farout_opening_end(struct opening *opening)
{
    if (opening->reader)
        opening->reader->methods->close(opening->reader);
    farout_stream_close(opening->stream);
    farout_release(opening->places);
    farout_release(opening->wanted);
}

farout_status farout_opening_add_file(struct source *source, struct part *part,
                                      struct opening opening, farout_error *error)
{
    struct portion portion = opening.portion = opening.reading->portions[opening.file];
    part->first = source->positions;
    part->rows = 0;
    part->width = 0;
    part->id_index = -1;
    comm_speak(source->comm, has_middle(portion));
    farout_status status = read_file(source, part, &opening, error);
    if (farout_part_confirm(part, error) != FAROUT_OK)
        status = FAROUT_ERROR_DATA;
    if (status == FAROUT_OK && part->place == PLACE_SPILL)
        source->bytes_read += part->identity.st_size ? part->identity.st_size
                                                     : farout_stream_file_bytes(opening.stream);
    source->positions += part->place == PLACE_FILE ? farout_shard_cut(part, portion) : part->rows;
    farout_opening_end(&opening);
    comm_speak(source->comm, comm_rank(source->comm) == 0);
    return status;
}
