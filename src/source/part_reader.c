/* Opens a part as it was opened when the source was loaded. */
#include "source/part_reader.h"

#include "formats/arrow/arrow_frame.h"
#include "formats/registry.h"
#include "io/file.h"
#include "io/remote.h"
#include "job/settings/format.h"
#include "source/columns.h"
#include "source/time_units.h"

farout_status farout_part_stream_open(const struct part *part, struct job *job,
                                      struct stream **stream, farout_error *error)
{
    struct stat now;
    FAROUT_TRY(farout_path_stat(part->path, &now, error));
    FAROUT_TRY(farout_part_check(part, &now, error));
    return farout_stream_open_as(part->path, part->name, job, stream, error);
}

farout_status farout_callers_reader_open(const struct source *source, struct job *job,
                                         struct reader **reader, farout_error *error)
{
    return source->frame ? farout_arrow_frame_open(source->frame, job, reader, error)
                         : farout_arrow_open_input(source->input, job, reader, error);
}

static farout_status open_format(struct part_reader *self, const struct source *source,
                                 const struct part *part, struct job *job, farout_error *error)
{
    if (!part->path)
        return farout_callers_reader_open(source, job, &self->reader, error);
    const struct format *format;
    FAROUT_TRY(farout_part_stream_open(part, job, &self->stream, error));
    FAROUT_TRY(farout_format_choose(self->stream, job->format->format, &format, error));
    if (format->name != part->format)
        return refuse_change(part->name, error);
    FAROUT_TRY(format->open(self->stream, job, &self->reader, error));
    return farout_lake_adapt(&source->lake, part->file, job, &self->reader, error);
}

farout_status farout_part_reader_open(struct part_reader *self, const struct source *source,
                                      const struct part *part, struct job *job, farout_error *error)
{
    *self = (struct part_reader){0};
    FAROUT_TRY(open_format(self, source, part, job, error));
    FAROUT_TRY(FAROUT_ALLOCATE(job->budget, self->places, source->file_columns, error));
    FAROUT_TRY(farout_columns_match(source, self->reader, part->name, self->places, error));
    return farout_time_units_convert(source, self->places, job->budget, &self->reader, error);
}

void farout_part_reader_close(struct part_reader *self)
{
    if (self->reader)
        self->reader->methods->close(self->reader);
    farout_stream_close(self->stream);
    farout_release(self->places);
    *self = (struct part_reader){0};
}
