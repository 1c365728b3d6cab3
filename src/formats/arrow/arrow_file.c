/* The Parquet and Arrow IPC formats: joins the Arrow module to the reader of Arrow streams. */
#include "formats/arrow/arrow_host.h"
#include "formats/arrow/parquet_footer.h"
#include "formats/registry.h"
#include "io/file.h"
#include "io/module.h"
#include "io/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_READ_BYTES (64 * KIB) /* libparquet starts with so much of a file's end */

struct arrow_file {
    struct arrow_origin origin;
    const char *kind;
    const struct arrow_module *module;
    struct arrow_request request;
    struct arrow_host host;
    struct arrow_source *source;
};

static farout_status fail(struct arrow_origin *origin, const char *cause, farout_error *error)
{
    const struct arrow_file *self = (struct arrow_file *)origin;
    if (self->host.refusal == FAROUT_ERROR_IO && self->host.remote)
        return FAROUT_FAIL(error, FAROUT_ERROR_IO, "%s", self->host.reason.message);
    if (self->host.refusal != FAROUT_OK)
        return FAROUT_FAIL(error, self->host.refusal, "cannot decode %s: %s", origin->name,
                           self->host.reason.message);
    /* Some of the library's messages go on with a trace. */
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "cannot read %s as %s: %.*s", origin->name,
                       self->kind, (int)strcspn(cause, "\n"), cause);
}

static farout_status select_rows(struct arrow_origin *origin, struct arrow_selection selection,
                                 farout_error *error)
{
    struct arrow_file *self = (struct arrow_file *)origin;
    farout_error cause;
    if (self->module->read(self->source, selection, &origin->stream, &cause) != FAROUT_OK)
        return fail(origin, cause.message, error);
    return FAROUT_OK;
}

static farout_status describe(struct arrow_origin *origin, struct arrow_selection selection,
                              struct row_group *group, farout_error *error)
{
    struct arrow_file *self = (struct arrow_file *)origin;
    farout_error cause;
    if (self->module->describe(self->source, selection, group, &cause) != FAROUT_OK)
        return fail(origin, cause.message, error);
    return FAROUT_OK;
}

static struct bounds find_bounds(struct arrow_origin *origin, size_t group, const char *column)
{
    struct arrow_file *self = (struct arrow_file *)origin;
    return self->module->bounds(self->source, group, column);
}

/* ---- The memory of Parquet's footer ---- */

static bool read_bytes(void *context, int64_t offset, void *buffer, size_t bytes)
{
    const struct arrow_file *self = context;
    if (self->host.remote)
        return self->request.read(self->request.context, offset, buffer, bytes);
    return farout_file_read(self->request.file, self->origin.name, offset, buffer, bytes, NULL) ==
           FAROUT_OK;
}

/* One request then serves both for measuring the footer and for the library's first read. */
static farout_status fetch_remote_end(struct arrow_host *host, farout_error *error)
{
    int64_t size = farout_remote_size(host->remote);
    size_t bytes = min_size((size_t)size, FIRST_READ_BYTES);
    FAROUT_TRY(FAROUT_ALLOCATE(host->job->budget, host->remote_end.bytes, bytes, error));
    FAROUT_TRY(farout_remote_read(host->remote, size - (int64_t)bytes, host->remote_end.bytes,
                                  bytes, error));
    host->remote_end.length = bytes;
    return FAROUT_OK;
}

static void drop_remote_end(struct arrow_host *host)
{
    farout_release(host->remote_end.bytes);
    host->remote_end = (struct buffer){0};
}

/* The metadata must leave a third of the budget for reading the rows. */
static farout_status charge_footer(struct arrow_file *self, farout_error *error)
{
    struct budget *budget = self->host.job->budget;
    struct stat file = {.st_size = self->request.size};
    if (self->host.remote)
        FAROUT_TRY(fetch_remote_end(&self->host, error));
    else
        fstat(self->request.file, &file);
    struct parquet_footer footer = farout_parquet_footer(read_bytes, self, file.st_size);
    size_t bytes = footer.memory.shared + footer.memory.per_reader, needed = bytes + bytes / 2;
    if (needed > farout_budget_limit(budget))
        return FAROUT_FAIL(error, FAROUT_ERROR_MEMORY,
                           "%s has %zu columns in %zu row group%s, whose metadata takes %zu MiB of "
                           "memory; raise --memory to at least %zuM",
                           self->origin.name, footer.columns, footer.groups,
                           footer.groups == 1 ? "" : "s", divide_up(bytes, MIB),
                           divide_up(needed, MIB));
    FAROUT_TRY(farout_budget_charge(budget, bytes, error));
    self->host.metadata_bytes = bytes;
    self->origin.metadata = footer.memory;
    farout_arrow_share_memory(&self->host, &self->request);
    return FAROUT_OK;
}

/* ---- Opening and closing ---- */

static farout_status open_source(struct arrow_file *self, farout_error *error)
{
    struct arrow_origin *origin = &self->origin;
    farout_error cause;
    if (self->request.container == CONTAINER_PARQUET && !self->host.job->metadata_charged)
        FAROUT_TRY(charge_footer(self, error));
    if (self->module->open(&self->request, &self->source, &origin->rows, &origin->groups, &cause) !=
        FAROUT_OK)
        return fail(origin, cause.message, error);
    drop_remote_end(&self->host);
    return select_rows(origin, (struct arrow_selection){NULL, EVERY_ROW}, error);
}

static void close_file(struct arrow_origin *origin)
{
    struct arrow_file *self = (struct arrow_file *)origin;
    self->module->close(self->source);
    drop_remote_end(&self->host);
    farout_budget_refund_heap(self->host.job->budget, self->host.metadata_bytes);
    close(self->request.file);
    free(self);
}

static farout_status open_local(struct stream *stream, int *file, farout_error *error)
{
    const char *path;
    FAROUT_TRY(farout_stream_path(stream, &path, error));
    *file = open(path, O_RDONLY | O_CLOEXEC);
    return *file >= 0 ? FAROUT_OK
                      : FAROUT_FAIL_IO(error, errno, "cannot open %s", farout_stream_name(stream));
}

static farout_status open_file(enum arrow_container container, bool uses_workers,
                               struct stream *stream, struct job *job, struct arrow_origin **origin,
                               farout_error *error)
{
    const char *name = farout_stream_name(stream);
    const char *kind = container == CONTAINER_PARQUET ? "a Parquet file" : "an Arrow file";
    const void *module;
    FAROUT_TRY(farout_module_load(MODULE_ARROW, name, kind, &module, error));
    const struct remote *remote =
        container == CONTAINER_PARQUET ? farout_stream_remote(stream) : NULL;
    int file = -1;
    if (!remote)
        FAROUT_TRY(open_local(stream, &file, error));
    struct arrow_file *self = malloc(sizeof *self);
    if (!self) {
        close(file);
        return FAROUT_FAIL_MEMORY(error);
    }

    *self = (struct arrow_file){
        .origin = {.name = name,
                   .select = select_rows,
                   .describe = describe,
                   .bounds = find_bounds,
                   .fail = fail,
                   .close = close_file},
        .kind = kind,
        .module = module,
        .host = {.job = job, .remote = remote, .uses_workers = uses_workers},
    };
    self->request = farout_arrow_request(&self->host);
    self->request.container = container;
    self->request.file = file;
    if (remote || farout_stream_size(stream) >= 0) { /* a run has one string for each file's name */
        self->request.identity[0] = name;
        self->request.identity[1] = job->monitor;
    }
    farout_status status = open_source(self, error);
    if (status == FAROUT_OK)
        *origin = &self->origin;
    else
        close_file(&self->origin);
    return status;
}

static bool is_ipc_file(const char *head, size_t size)
{
    return size >= 8 && memcmp(head, "ARROW1\0\0", 8) == 0;
}

static farout_status open_origin(struct stream *stream, struct job *job, bool parquet,
                                 bool uses_workers, struct arrow_origin **origin,
                                 farout_error *error)
{
    const char *head;
    size_t size;
    FAROUT_TRY(farout_stream_peek(stream, 8, &head, &size, error));
    enum arrow_container ipc = is_ipc_file(head, size) ? CONTAINER_IPC_FILE : CONTAINER_IPC_STREAM;
    return open_file(parquet ? CONTAINER_PARQUET : ipc, uses_workers, stream, job, origin, error);
}

farout_status farout_arrow_file_open(struct stream *stream, struct job *job, bool parquet,
                                     struct arrow_origin **origin, farout_error *error)
{
    return open_origin(stream, job, parquet, true, origin, error);
}

static farout_status open_reader(struct stream *stream, struct job *job, bool parquet,
                                 struct reader **reader, farout_error *error)
{
    struct arrow_origin *origin;
    FAROUT_TRY(open_origin(stream, job, parquet, false, &origin, error));
    return farout_arrow_open(origin, job, reader, error);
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
    return open_reader(stream, job, true, reader, error);
}

/* A stream has no signature, only the marker that precedes each of its messages. */
static bool is_ipc(const char *head, size_t size)
{
    return is_ipc_file(head, size) || (size >= 8 && memcmp(head, "\xff\xff\xff\xff", 4) == 0);
}

static farout_status open_ipc(struct stream *stream, struct job *job, struct reader **reader,
                              farout_error *error)
{
    return open_reader(stream, job, false, reader, error);
}

const struct format farout_parquet_format = {"parquet", is_parquet, open_parquet, NULL};
const struct format farout_arrow_format = {"arrow", is_ipc, open_ipc, NULL};
