/* The Parquet and Arrow IPC formats: joins the Arrow module to the reader of Arrow streams. */
#include "base/file.h"
#include "table/formats/arrow_module.h"
#include "table/formats/arrow_reader.h"
#include "table/formats/formats.h"
#include "table/formats/masks.h"
#include "table/formats/module.h"
#include "table/formats/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

struct arrow_file {
    struct arrow_origin origin;
    const char *kind;
    const struct arrow_module *module;
    struct arrow_request request;
    struct job *job;

    /* Why a callback refused, which the library passes on only as a failure of its own. */
    farout_status refusal;
    farout_error reason;
};

static void *allocate(void *context, size_t bytes)
{
    struct arrow_file *self = context;
    void *memory = farout_allocate(self->job->budget, bytes, 1, &self->reason);
    if (!memory)
        self->refusal = FAROUT_ERROR_MEMORY;
    return memory;
}

static int temporary_file(void *context)
{
    struct arrow_file *self = context;
    int file = -1;
    self->refusal = farout_file_temporary(self->job->options->temp_dir, &file, &self->reason);
    return file;
}

static bool is_cancelled(void *context)
{
    struct arrow_file *self = context;
    self->refusal = farout_monitor_check(self->job->monitor, &self->reason);
    return self->refusal != FAROUT_OK;
}

static farout_status fail(struct arrow_origin *origin, const char *cause, farout_error *error)
{
    const struct arrow_file *self = (struct arrow_file *)origin;
    if (self->refusal != FAROUT_OK)
        return FAROUT_FAIL(error, self->refusal, "cannot decode %s: %s", origin->name,
                           self->reason.message);
    /* Some of the library's messages go on with a trace. */
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "cannot read %s as %s: %.*s", origin->name,
                       self->kind, (int)strcspn(cause, "\n"), cause);
}

static farout_status open_stream(struct arrow_origin *origin, const bool *wanted,
                                 farout_error *error)
{
    struct arrow_file *self = (struct arrow_file *)origin;
    farout_error cause;
    self->request.wanted = wanted;
    if (self->module->open(&self->request, &origin->stream, &origin->rows, &cause) != FAROUT_OK)
        return fail(origin, cause.message, error);
    return FAROUT_OK;
}

static void close_file(struct arrow_origin *origin)
{
    struct arrow_file *self = (struct arrow_file *)origin;
    close(self->request.file);
    free(self);
}

static farout_status open_file(enum arrow_container container, struct stream *stream,
                               struct job *job, struct reader **reader, farout_error *error)
{
    const char *name = farout_stream_name(stream);
    const char *kind = container == CONTAINER_PARQUET ? "a Parquet file" : "an Arrow file";
    const void *module;
    const char *path;
    FAROUT_TRY(farout_module_load(MODULE_ARROW, name, kind, &module, error));
    FAROUT_TRY(farout_stream_path(stream, &path, error));
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return FAROUT_FAIL_IO(error, errno, "cannot open %s", name);
    struct arrow_file *self = malloc(sizeof *self);
    if (!self) {
        close(file);
        return FAROUT_FAIL_MEMORY(error);
    }

    *self = (struct arrow_file){
        .origin = {.name = name, .narrow = open_stream, .fail = fail, .close = close_file},
        .kind = kind,
        .module = module,
        .request = {.container = container,
                    .file = file,
                    .batch_bytes = farout_batch_bytes(job),
                    .decoder_bytes = farout_budget_limit(job->budget) / 5,
                    .allocate = allocate,
                    .release = farout_release,
                    .temporary_file = temporary_file,
                    .is_cancelled = is_cancelled,
                    .context = self},
        .job = job,
    };
    farout_status status = open_stream(&self->origin, NULL, error);
    if (status != FAROUT_OK) {
        close_file(&self->origin);
        return status;
    }
    FAROUT_TRY(farout_arrow_open(&self->origin, job, reader, error));
    return farout_masks_apply(name, job, reader, error);
}

/* A text file may well start with the same letters, but it has no NUL. */
static bool is_parquet(const char *head, size_t size)
{
    if (size < 12 || (memcmp(head, "PAR1", 4) != 0 && memcmp(head, "PARE", 4) != 0))
        return false;
    return memchr(head, '\0', size) != NULL;
}

static farout_status open_parquet(struct stream *stream, struct job *job, struct reader **reader,
                                  farout_error *error)
{
    return open_file(CONTAINER_PARQUET, stream, job, reader, error);
}

static bool is_ipc_file(const char *head, size_t size)
{
    return size >= 8 && memcmp(head, "ARROW1\0\0", 8) == 0;
}

/* A stream has no signature, only the marker that precedes each of its messages. */
static bool is_ipc(const char *head, size_t size)
{
    return is_ipc_file(head, size) || (size >= 8 && memcmp(head, "\xff\xff\xff\xff", 4) == 0);
}

static farout_status open_ipc(struct stream *stream, struct job *job, struct reader **reader,
                              farout_error *error)
{
    const char *head;
    size_t size;
    FAROUT_TRY(farout_stream_peek(stream, 8, &head, &size, error));
    return open_file(is_ipc_file(head, size) ? CONTAINER_IPC_FILE : CONTAINER_IPC_STREAM, stream,
                     job, reader, error);
}

const struct format farout_parquet_format = {"parquet", is_parquet, open_parquet, NULL};
const struct format farout_arrow_format = {"arrow", is_ipc, open_ipc, NULL};
