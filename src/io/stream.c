/* Streams of bytes with look-ahead. A filter, such as a decompressor, is added by moving the stream
 * inside a new one at the same address. */
#include "io/stream.h"

#include "base/numbers.h"
#include "io/file.h"
#include "io/filter.h"
#include "io/remote.h"
#include "io/spill/file.h"
#include "io/spill/spill_buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The most that is pulled between two checks for cancellation. */
#define LARGEST_PULL (4 * MIB)
#define COPY_BYTES (64 * KIB)

enum { WAIT_MILLISECONDS = 50 };

struct stream {
    struct job *job;
    const char *name, *path;

    /* The bytes come from exactly one of these four. */
    int file;
    struct remote *remote;
    pull_fn *pull;
    const struct filter *filter;

    void *state;          /* of `pull` or `filter` */
    struct stream *inner; /* what `filter` reads */
    bool standard_input, ended;
    int64_t size, pulled;
    struct spill_buffer *recording; /* of `file`, or in its place if that is not open */

    char *ahead; /* [start, end) has been pulled but not consumed */
    size_t start, end, capacity;

    int copy; /* made by farout_stream_path */
    char copy_path[32];
};

static farout_status new_stream(const char *name, struct job *job, struct stream **stream,
                                farout_error *error)
{
    *stream = malloc(sizeof **stream);
    if (!*stream)
        return FAROUT_FAIL_MEMORY(error);
    **stream = (struct stream){.job = job, .name = name, .file = -1, .size = -1, .copy = -1};
    return FAROUT_OK;
}

static farout_status open_file(struct stream *stream, farout_error *error)
{
    if (strcmp(stream->path, "-") == 0) {
        stream->file = STDIN_FILENO;
        stream->standard_input = true;
        return FAROUT_OK;
    }
    if (is_remote(stream->path))
        return farout_remote_open(stream->path, stream->job->budget, &stream->remote, error);
    /* Without O_NONBLOCK, opening a named pipe would wait for its writer beyond cancellation. */
    stream->file = open(stream->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (stream->file < 0 || fstat(stream->file, &status) != 0)
        return FAROUT_FAIL_IO(error, errno, "cannot open %s", stream->name);
    if (S_ISREG(status.st_mode))
        stream->size = status.st_size;
    return FAROUT_OK;
}

const char *farout_input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

farout_status farout_stream_open_raw(const char *path, const char *name,
                                     struct spill_buffer *recording, struct job *job,
                                     struct stream **stream, farout_error *error)
{
    FAROUT_TRY(new_stream(name, job, stream, error));
    (*stream)->path = path;
    (*stream)->recording = recording;
    return recording && recording->size > 0 ? FAROUT_OK : open_file(*stream, error);
}

void farout_stream_stop_recording(struct stream *stream)
{
    while (stream->inner)
        stream = stream->inner;
    stream->recording = NULL;
}

farout_status farout_stream_wrap(pull_fn *pull, void *context, const char *name, struct job *job,
                                 struct stream **stream, farout_error *error)
{
    FAROUT_TRY(new_stream(name, job, stream, error));
    (*stream)->pull = pull;
    (*stream)->state = context;
    return FAROUT_OK;
}

farout_status farout_stream_filter(struct stream *stream, const struct filter *filter, void *state,
                                   farout_error *error)
{
    struct stream *inner;
    farout_status status = new_stream(stream->name, stream->job, &inner, error);
    if (status != FAROUT_OK) {
        filter->free(state);
        return status;
    }
    struct stream outer = *inner;
    outer.filter = filter;
    outer.state = state;
    outer.inner = inner;
    *inner = *stream;
    *stream = outer;
    return FAROUT_OK;
}

void farout_stream_close(struct stream *stream)
{
    for (struct stream *inner; stream; stream = inner) {
        inner = stream->inner;
        if (stream->filter)
            stream->filter->free(stream->state);
        if (stream->file >= 0 && !stream->standard_input)
            close(stream->file);
        if (stream->copy >= 0)
            close(stream->copy);
        farout_remote_close(stream->remote);
        farout_release(stream->ahead);
        free(stream);
    }
}

const char *farout_stream_name(const struct stream *stream)
{
    return stream->name;
}

static farout_status pull_file(struct stream *stream, void *buffer, size_t size, size_t *got,
                               farout_error *error)
{
    for (;;) {
        struct pollfd waiting = {.fd = stream->file, .events = POLLIN};
        if (stream->size >= 0 || poll(&waiting, 1, WAIT_MILLISECONDS) > 0) {
            ssize_t count = read(stream->file, buffer, size);
            if (count > 0 && stream->job->drop_cache)
                posix_fadvise(stream->file, 0, stream->pulled + count, POSIX_FADV_DONTNEED);
            *got = count > 0 ? (size_t)count : 0;
            if (count >= 0)
                return FAROUT_OK;
            if (errno != EINTR && errno != EAGAIN)
                return FAROUT_FAIL_IO(error, errno, "cannot read %s", stream->name);
        }
        FAROUT_TRY(farout_monitor_check(stream->job->monitor, error));
    }
}

static farout_status pull_recorded(struct stream *stream, void *buffer, size_t size, size_t *got,
                                   farout_error *error)
{
    if (stream->file >= 0) {
        FAROUT_TRY(pull_file(stream, buffer, size, got, error));
        return farout_spill_append(stream->recording, buffer, *got, error);
    }
    *got = min_size(size, (size_t)(stream->recording->size - stream->pulled));
    return farout_spill_read(stream->recording, stream->pulled, buffer, *got, error);
}

/* Adds to `*filled` until it reaches `size` or the stream ends. */
static farout_status fill(struct stream *stream, char *buffer, size_t size, size_t *filled,
                          farout_error *error)
{
    while (*filled < size && !stream->ended) {
        FAROUT_TRY(farout_monitor_check(stream->job->monitor, error));
        char *next = buffer + *filled;
        size_t wanted = min_size(size - *filled, LARGEST_PULL), got = 0;
        if (stream->filter)
            FAROUT_TRY(
                stream->filter->pull(stream->state, stream->inner, next, wanted, &got, error));
        else if (stream->pull)
            FAROUT_TRY(stream->pull(stream->state, next, wanted, &got, error));
        else if (stream->remote)
            FAROUT_TRY(farout_remote_pull(stream->remote, next, wanted, &got, error));
        else if (stream->recording)
            FAROUT_TRY(pull_recorded(stream, next, wanted, &got, error));
        else
            FAROUT_TRY(pull_file(stream, next, wanted, &got, error));
        stream->ended = got == 0;
        stream->pulled += (int64_t)got;
        *filled += got;
    }
    return FAROUT_OK;
}

farout_status farout_stream_read(struct stream *stream, void *buffer, size_t size, size_t *got,
                                 farout_error *error)
{
    *got = min_size(size, stream->end - stream->start);
    if (*got > 0)
        memcpy(buffer, stream->ahead + stream->start, *got);
    stream->start += *got;
    return fill(stream, buffer, size, got, error);
}

/* Moves what is held to the front of a buffer with room for `size` bytes. */
static farout_status make_room(struct stream *stream, size_t size, farout_error *error)
{
    char *ahead = stream->ahead;
    if (size > stream->capacity) {
        FAROUT_TRY(FAROUT_ALLOCATE(stream->job->budget, ahead, size, error));
        stream->capacity = size;
    }
    stream->end -= stream->start;
    if (stream->end > 0)
        memmove(ahead, stream->ahead + stream->start, stream->end);
    stream->start = 0;
    if (ahead != stream->ahead)
        farout_release(stream->ahead);
    stream->ahead = ahead;
    return FAROUT_OK;
}

farout_status farout_stream_peek(struct stream *stream, size_t size, const char **bytes,
                                 size_t *got, farout_error *error)
{
    if (stream->end - stream->start < size && !stream->ended) {
        FAROUT_TRY(make_room(stream, size, error));
        FAROUT_TRY(fill(stream, stream->ahead, size, &stream->end, error));
    }
    *bytes = stream->ahead ? stream->ahead + stream->start : "";
    *got = min_size(size, stream->end - stream->start);
    return FAROUT_OK;
}

void farout_stream_skip(struct stream *stream, size_t size)
{
    stream->start += size;
}

int64_t farout_stream_offset(const struct stream *stream)
{
    return stream->pulled - (int64_t)(stream->end - stream->start);
}

int64_t farout_stream_file_bytes(const struct stream *stream)
{
    while (stream->inner)
        stream = stream->inner;
    return stream->pulled;
}

int64_t farout_stream_size(const struct stream *stream)
{
    return stream->size;
}

const struct remote *farout_stream_remote(const struct stream *stream)
{
    return stream->remote;
}

static farout_status copy_to_file(struct stream *stream, farout_error *error)
{
    FAROUT_TRY(farout_spill_file(stream->job, &stream->copy, error));
    for (int64_t offset = 0;;) {
        const char *bytes;
        size_t got;
        FAROUT_TRY(farout_stream_peek(stream, COPY_BYTES, &bytes, &got, error));
        if (got == 0)
            return FAROUT_OK;
        FAROUT_TRY(farout_file_write(stream->copy, TEMPORARY_FILE, offset, bytes, got, error));
        farout_stream_skip(stream, got);
        offset += (int64_t)got;
    }
}

farout_status farout_stream_copy_raw(const char *path, struct job *job, int *file,
                                     farout_error *error)
{
    struct stream *stream;
    farout_status status =
        farout_stream_open_raw(path, farout_input_name(path), NULL, job, &stream, error);
    if (status == FAROUT_OK)
        status = copy_to_file(stream, error);
    if (status == FAROUT_OK) {
        *file = stream->copy;
        stream->copy = -1;
    }
    farout_stream_close(stream);
    return status;
}

farout_status farout_stream_path(struct stream *stream, const char **path, farout_error *error)
{
    *path = stream->path;
    if (stream->size >= 0)
        return FAROUT_OK;
    if (stream->copy < 0)
        FAROUT_TRY(copy_to_file(stream, error));
    snprintf(stream->copy_path, sizeof stream->copy_path, "/proc/self/fd/%d", stream->copy);
    *path = stream->copy_path;
    return FAROUT_OK;
}
