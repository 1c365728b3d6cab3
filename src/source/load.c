/* Reads the files of an input one after another, or takes the caller's rows. If text turns out to
 * have been read with the wrong decimal mark, all the files are read once more. */
#include "source/load.h"

#include "formats/arrow/arrow_frame.h"
#include "formats/registry.h"
#include "source/columns.h"
#include "source/formula/computed.h"
#include "source/open_ahead.h"
#include "source/part_reader.h"
#include "source/roles.h"

#include <stdlib.h>

/* 0 if the size of any file is unknown. */
static int64_t total_size(const struct lake *lake)
{
    int64_t total = 0;
    for (size_t i = 0; i < lake->paths.count; i++) {
        if (lake->files[i].size < 0)
            return 0;
        total += lake->files[i].size;
    }
    return total;
}

/* Every rank takes the columns from the first file that has any. */
static farout_status load_own_files(struct source *source, struct input_loader *all,
                                    struct job *job, farout_error *error)
{
    const struct texts *files = &source->files;
    farout_monitor_phase(source->job->monitor, "reading", "bytes",
                         total_size(&source->lake) / (int64_t)comm_ranks(source->comm));
    struct open_ahead ahead = {0};
    farout_status status = FAROUT_OK;
    for (size_t i = 0, parts = 0; i < files->count && status == FAROUT_OK; i++) {
        all->headers += !source->columns;
        if (all->ranges[i].from == all->ranges[i].to && i >= all->headers)
            continue;
        source->part_count = max_size(source->part_count, ++parts);
        struct file_loader loader = {.all = all, .file = i, .job = job};
        struct part *part = &source->parts[parts - 1];
        status =
            farout_open_ahead_take(&ahead, source, parts > 1 ? part - 1 : NULL, &loader, error);
        if (status == FAROUT_OK)
            status = farout_load_file(source, part, loader, error);
    }
    farout_open_ahead_end(&ahead);
    FAROUT_TRY(status);
    return farout_survey_join(&all->survey, source, error);
}

static void forget_rows(struct source *source)
{
    farout_source_end_spills(source);
    farout_source_start_spills(source);
    source->positions = 0;
    for (size_t c = 0; c < source->file_columns; c++) {
        struct source_column *column = &source->columns[c];
        free(column->first_word);
        column->first_word = NULL;
        column->gaps = column->words = 0;
    }
    if (source->computed)
        source->computed->rejected = 0;
}

/* The readers gave their notices in the first pass, so they now get a silent monitor. */
static farout_status read_again(struct source *source, struct input_loader *all,
                                farout_error *error)
{
    forget_rows(source);
    all->second_pass = true;
    all->survey.findings = (struct text_findings){0};
    struct job quiet = *source->job;
    const struct callbacks *own = quiet.callbacks;
    struct callbacks callbacks = {.cancel = own->cancel, .cancel_context = own->cancel_context};
    FAROUT_TRY(farout_monitor_new(&callbacks, &quiet.monitor, error));
    farout_status status = load_own_files(source, all, &quiet, error);
    farout_monitor_free(quiet.monitor);
    return status;
}

static farout_status settle_notation(struct source *source, struct input_loader *all,
                                     farout_error *error)
{
    unsigned read = all->survey.findings.circumstances;
    if (!(read & (READ_WITH_POINT | READ_WITH_COMMA)))
        return FAROUT_OK;
    FAROUT_TRY(farout_survey_notation(&all->survey, source, &all->decimal_comma, error));
    for (struct part *part = source->parts; part < source->parts + source->part_count; part++)
        part->decimal_comma = all->decimal_comma && part->format == farout_delimited_format.name;
    bool misread = read & (all->decimal_comma ? READ_WITH_POINT : READ_WITH_COMMA);
    return misread ? read_again(source, all, error) : FAROUT_OK;
}

static farout_status read_files(struct source *source, struct input_loader *all,
                                farout_error *error)
{
    struct budget *budget = source->job->budget;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, source->parts, source->files.count, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, all->ranges, source->files.count, error));
    FAROUT_TRY(FAROUT_ALLOCATE(budget, all->recordings, source->files.count, error));
    FAROUT_TRY(farout_shard_plan(source, all->ranges, error));
    FAROUT_TRY(load_own_files(source, all, source->job, error));
    FAROUT_TRY(settle_notation(source, all, error));
    farout_survey_notice_skipped(&all->survey, source);
    return FAROUT_OK;
}

static farout_status add_files(struct source *source, farout_error *error)
{
    FAROUT_TRY(farout_lake_open(&source->lake, source->input, source->job, error));
    source->files = source->lake.paths;
    struct input_loader all = {0};
    farout_status status = read_files(source, &all, error);
    for (size_t i = 0; all.recordings && i < source->files.count; i++)
        farout_recording_end(&all.recordings[i]);
    farout_release(all.recordings);
    farout_release(all.ranges);
    farout_release(all.survey.marks);
    return status;
}

/* ---- A caller's own rows ---- */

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
                        .id_index = NO_ID_INDEX};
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
    return status == FAROUT_OK ? farout_roles_assign(source, error) : status;
}

static farout_status add_callers_arrow(struct source *source, farout_error *error)
{
    FAROUT_TRY(FAROUT_ALLOCATE(source->job->budget, source->parts, 1, error));
    struct part *part = &source->parts[source->part_count++];
    *part = (struct part){.name = "the input", .format = "arrow", .id_index = NO_ID_INDEX};
    farout_monitor_phase(source->job->monitor, "reading", "rows", 0);
    if (source->input->is_frame)
        FAROUT_TRY(
            farout_arrow_frame_new(source->input, source->job->budget, &source->frame, error));
    struct file_loader loader = {.job = source->job, .range = WHOLE_FILE};
    farout_status status = farout_callers_reader_open(source, source->job, &loader.reader, error);
    if (status == FAROUT_OK)
        status = farout_load_reader(source, part, &loader, error);
    source->positions = part->rows;
    farout_file_loader_end(&loader);
    return status;
}

farout_status farout_source_load(struct source *source, farout_error *error)
{
    if (source->input->paths.count > 0)
        return add_files(source, error);
    return source->input->arrow ? add_callers_arrow(source, error)
                                : add_callers_matrix(source, error);
}
