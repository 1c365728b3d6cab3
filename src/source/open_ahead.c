/* A file that cannot be opened here is left for the loader, which reports the fault in its turn. */
#include "source/open_ahead.h"

#include "formats/registry.h"
#include "job/settings/format.h"
#include "source/groups/groups.h"

enum { FILES_PER_THREAD = 4, BUDGET_SHARE = 32 };
#define READER_BYTES (128 * KIB)

struct opening {
    const struct source *source;
    struct open_ahead *ahead;
};

static bool open_parquet(const struct source *source, struct file_loader *loader)
{
    farout_error unused;
    const struct format *format;
    struct job *job = loader->job;
    struct byte_range range = loader->all->ranges[loader->file];
    return range.from < range.to && S_ISREG(source->lake.files[loader->file].identity.st_mode) &&
           farout_stream_open(source->files.items[loader->file], job, &loader->stream, &unused) ==
               FAROUT_OK &&
           (farout_stream_remote(loader->stream) || farout_stream_size(loader->stream) >= 0) &&
           farout_format_choose(loader->stream, job->format->format, &format, &unused) ==
               FAROUT_OK &&
           format == &farout_parquet_format &&
           format->open(loader->stream, job, &loader->reader, &unused) == FAROUT_OK;
}

static void close_file(struct file_loader *loader)
{
    farout_file_loader_end(loader);
    *loader = (struct file_loader){0};
}

static farout_status open_file(void *context, size_t item, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    const struct opening *opening = context;
    if (!open_parquet(opening->source, &opening->ahead->files[item]))
        close_file(&opening->ahead->files[item]);
    return FAROUT_OK;
}

/* How many files like the largest so far the budget's share can hold open. */
static size_t affordable_files(const struct source *source, const struct part *before)
{
    if (!before || before->place != PLACE_GROUPS || before->format != farout_parquet_format.name ||
        source->groups->count == 0)
        return 0;
    struct metadata_memory metadata = source->groups->metadata;
    size_t bytes = READER_BYTES + metadata.shared + metadata.per_reader;
    return farout_budget_limit(source->job->budget) / BUDGET_SHARE / bytes;
}

static farout_status open_next(struct open_ahead *ahead, const struct source *source, size_t count,
                               struct file_loader model, farout_error *error)
{
    struct job *job = source->job;
    if (!ahead->files)
        FAROUT_TRY(
            FAROUT_ALLOCATE(job->budget, ahead->files, FILES_PER_THREAD * job->threads, error));
    ahead->first = model.file;
    ahead->count = min_size(min_size(count, FILES_PER_THREAD * job->threads),
                            source->files.count - model.file);
    for (size_t i = 0; i < ahead->count; i++, model.file++)
        ahead->files[i] = model;
    return farout_workers_run(job->workers, ahead->count, open_file,
                              &(struct opening){source, ahead}, error);
}

farout_status farout_open_ahead_take(struct open_ahead *ahead, const struct source *source,
                                     const struct part *before, struct file_loader *loader,
                                     farout_error *error)
{
    if (loader->file >= ahead->first + ahead->count) {
        size_t count = affordable_files(source, before);
        if (count < 2)
            return FAROUT_OK;
        FAROUT_TRY(open_next(ahead, source, count, *loader, error));
    }
    struct file_loader *opened = &ahead->files[loader->file - ahead->first];
    loader->stream = opened->stream;
    loader->reader = opened->reader;
    *opened = (struct file_loader){0};
    return FAROUT_OK;
}

void farout_open_ahead_end(struct open_ahead *ahead)
{
    for (size_t i = 0; i < ahead->count; i++)
        close_file(&ahead->files[i]);
    farout_release(ahead->files);
}
