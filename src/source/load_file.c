/* Chooses a file's reader, and either notes where its matrix lies or spools its batches. */
#include "source/load.h"

#include "formats/registry.h"
#include "io/remote.h"
#include "job/settings/format.h"
#include "source/cells.h"
#include "source/columns.h"
#include "source/formula/computed.h"
#include "source/groups/groups.h"
#include "source/roles.h"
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
                                const struct file_loader *loader, farout_error *error)
{
    part->layout = *loader->reader->matrix;
    part->rows = loader->reader->rows;
    part->width = source->file_columns;
    int64_t row_bytes = (int64_t)farout_part_row_bytes(part);
    int64_t size = farout_stream_size(loader->stream) - part->layout.offset;
    if (part->layout.stream)
        FAROUT_TRY(copy_matrix(source, part, loader->stream, &size, error));
    if (part->rows < 0)
        part->rows = (size + row_bytes - 1) / row_bytes;
    if (size < 0 || size / row_bytes < part->rows)
        return truncated(part, size > 0 ? size : 0, error);
    if (part->format == farout_npy_format.name && size > part->rows * row_bytes)
        farout_monitor_notice(loader->job->monitor,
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

static void stop_recording(const struct file_loader *loader)
{
    if (loader->all->second_pass)
        return;
    farout_stream_stop_recording(loader->stream);
    farout_recording_end(&loader->all->recordings[loader->file]);
}

static farout_status spool_text(struct source *source, struct part *part,
                                struct file_loader *loader, farout_error *error)
{
    struct input_loader *all = loader->all;
    struct reader *reader = loader->reader, *text = farout_lake_inner(reader);
    if (all->second_pass)
        reader->decimal_comma = all->decimal_comma;
    part->decimal_comma = reader->decimal_comma;
    for (size_t c = 0; c < source->file_columns; c++)
        text->first_is_unused |= loader->places[c] == 0 && !uses_numbers(&source->columns[c]);
    bool weigh = !all->second_pass && source->job->format->decimal == DECIMAL_GUESS;
    if (farout_delimited_note_marks(text, weigh) && source->files.count == 1)
        stop_recording(loader);
    FAROUT_TRY(farout_spool_batches(source, part, loader, error));
    return farout_survey_add(&all->survey, source, text, loader->file, loader->places, error);
}

static farout_status add_groups(struct source *source, struct part *part,
                                struct file_loader *loader, farout_error *error)
{
    struct reader *reader = loader->reader;
    FAROUT_TRY(reader->methods->start(reader, loader->wanted, &(size_t){1}, error));
    FAROUT_TRY(farout_row_groups_add(source, part, reader, loader->places, loader->range, error));
    if (part->place != PLACE_GROUPS)
        return farout_spool_batches(source, part, loader, error);
    farout_monitor_advance(source->job->monitor, part->identity.st_size);
    return FAROUT_OK;
}

farout_status farout_load_reader(struct source *source, struct part *part,
                                 struct file_loader *loader, farout_error *error)
{
    struct job *job = loader->job;
    struct reader *reader = loader->reader;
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
        FAROUT_TRY(farout_roles_assign(source, error));
        if (has_conditions(source))
            load_guessed_columns(source);
    }
    /* A pipe or a compressed file is read from a copy, which ends with its stream. */
    bool has_groups = reader->groups && (!loader->stream || loader->seekable);
    /* A checkpoint of farout 0.1 was made with each file of row groups on one rank. */
    bool shared = reader->matrix ? !reader->matrix->stream : has_groups && !job->legacy_defaults;
    if (!shared && !has_middle(loader->range))
        return FAROUT_OK;
    if (!shared)
        loader->range = WHOLE_FILE;
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, loader->places, source->file_columns, error));
    FAROUT_TRY(farout_columns_match(source, reader, part->name, loader->places, error));
    farout_columns_note_types(source, reader, loader->places);
    if (reader->matrix)
        return add_matrix(source, part, loader, error);
    FAROUT_TRY(
        farout_time_units_convert(source, loader->places, job->budget, &loader->reader, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, loader->wanted, reader->column_count, error));
    FAROUT_TRY(
        farout_cells_plan(source, part, loader->reader, loader->places, loader->wanted, error));
    if (part->format == farout_delimited_format.name)
        return spool_text(source, part, loader, error);
    if (has_groups)
        return add_groups(source, part, loader, error);
    return farout_spool_batches(source, part, loader, error);
}

/* --emit reads the input again, so it needs a copy of whatever is not a regular file. */
static farout_status locate_file(const struct source *source, const char *path, struct part *part,
                                 farout_error *error)
{
    part->name = farout_input_name(path);
    part->path = path;
    part->identity = source->lake.files[part->file].identity;
    if (part->name == path && !part->identity.st_mode)
        FAROUT_TRY(farout_path_stat(path, &part->identity, error));
    if (!source->job->emitting || is_reference(source) || S_ISREG(part->identity.st_mode))
        return FAROUT_OK;
    FAROUT_TRY(farout_stream_copy_raw(path, source->job, &part->copy, error));
    snprintf(part->copy_path, sizeof part->copy_path, "/proc/self/fd/%d", part->copy);
    part->path = part->copy_path;
    fstat(part->copy, &part->identity);
    return FAROUT_OK;
}

/* A pipe is recorded for as long as the table's notation may call for a second reading. */
static farout_status open_stream(const struct part *part, struct file_loader *loader,
                                 farout_error *error)
{
    struct job *job = loader->job;
    struct spill_buffer **recording = &loader->all->recordings[loader->file];
    if (S_ISREG(part->identity.st_mode) || job->format->decimal != DECIMAL_GUESS)
        return farout_stream_open_as(part->path, part->name, job, &loader->stream, error);
    if (!loader->all->second_pass) {
        FAROUT_TRY(FAROUT_ALLOCATE(job->budget, *recording, 1, error));
        farout_spill_start(*recording, job, farout_budget_limit(job->budget) / RECORDING_SHARE);
    }
    if (!*recording)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s cannot be read twice, and the table's decimal mark is not the one "
                           "that its first lines show; give --decimal %s",
                           part->name, loader->all->decimal_comma ? "comma" : "point");
    return farout_stream_open_recorded(part->path, *recording, job, &loader->stream, error);
}

static farout_status read_file(struct source *source, struct part *part, struct file_loader *loader,
                               farout_error *error)
{
    struct job *job = loader->job;
    const struct spill_buffer *recording = loader->all->recordings[loader->file];
    if (recording && recording->size == 0) /* an empty pipe, which could not be opened again */
        return FAROUT_OK;
    if (!loader->all->second_pass)
        FAROUT_TRY(locate_file(source, source->files.items[loader->file], part, error));
    const struct format *format = &farout_parquet_format; /* if it was opened ahead */
    if (!loader->reader) {
        FAROUT_TRY(open_stream(part, loader, error));
        FAROUT_TRY(farout_format_choose(loader->stream, job->format->format, &format, error));
    }
    if (format != &farout_delimited_format && source->files.count == 1)
        stop_recording(loader);
    part->format = format->name;
    loader->seekable =
        farout_stream_remote(loader->stream)
            ? format == &farout_parquet_format
            : S_ISREG(part->identity.st_mode) && farout_stream_size(loader->stream) >= 0;
    if (format == &farout_store_format)
        return farout_store_open(source, part, loader->stream, error);

    if (!loader->reader)
        FAROUT_TRY(format->open(loader->stream, job, &loader->reader, error));
    FAROUT_TRY(farout_lake_adapt(&source->lake, loader->file, job, &loader->reader, error));
    return farout_load_reader(source, part, loader, error);
}

void farout_file_loader_end(struct file_loader *loader)
{
    if (loader->reader)
        loader->reader->methods->close(loader->reader);
    farout_stream_close(loader->stream);
    farout_release(loader->places);
    farout_release(loader->wanted);
}

farout_status farout_load_file(struct source *source, struct part *part, struct file_loader loader,
                               farout_error *error)
{
    struct byte_range range = loader.range = loader.all->ranges[loader.file];
    part->file = loader.file;
    part->first = source->positions;
    part->rows = 0;
    part->width = 0;
    part->id_index = NO_ID_INDEX;
    comm_speak(source->comm, has_middle(range));
    farout_status status = read_file(source, part, &loader, error);
    farout_status confirmed = farout_part_confirm(part, error);
    status = confirmed == FAROUT_OK ? status : confirmed;
    if (status == FAROUT_OK && part->place == PLACE_SPILL)
        source->bytes_read += part->identity.st_size ? part->identity.st_size
                                                     : farout_stream_file_bytes(loader.stream);
    if (part->place == PLACE_FILE)
        source->positions += farout_shard_cut(part, range);
    else
        source->positions = part->first + part->rows;
    farout_file_loader_end(&loader);
    comm_speak(source->comm, comm_rank(source->comm) == 0);
    return status;
}
