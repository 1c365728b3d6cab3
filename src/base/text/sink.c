/* Passes buffered bytes to their destination and remembers the first failure. */
#include "base/text/sink.h"

#include "base/numbers.h"

#include <errno.h>

static void write_out(struct sink *sink, const void *bytes, size_t count)
{
    errno = 0;
    if (sink->memory)
        memcpy(sink->memory + sink->drained, bytes, count);
    if (sink->write)
        sink->write(sink->context, bytes, count);
    if (sink->stream && !sink->failure && fwrite(bytes, 1, count, sink->stream) != count)
        sink->failure = errno ? errno : EIO;
    sink->drained += count;
}

void farout_sink_drain(struct sink *sink)
{
    write_out(sink, sink->buffer, sink->used);
    sink->used = 0;
}

void farout_sink_bulk(struct sink *sink, const void *bytes, size_t count)
{
    farout_sink_drain(sink);
    write_out(sink, bytes, count);
}

void farout_sink_flush(struct sink *sink)
{
    farout_sink_drain(sink);
    if (sink->stream && !sink->failure && fflush(sink->stream) != 0)
        sink->failure = errno ? errno : EIO;
}

farout_status farout_sink_check(const struct sink *sink, const char *name, farout_error *error)
{
    return sink->failure ? FAROUT_FAIL_IO(error, sink->failure, "cannot write %s", name)
                         : FAROUT_OK;
}

void farout_sink_bytes(struct sink *sink, const void *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        if (sink->used == sizeof sink->buffer)
            farout_sink_drain(sink);
        size_t part = min_size(count - done, sizeof sink->buffer - sink->used);
        memcpy(sink->buffer + sink->used, (const char *)bytes + done, part);
        sink->used += part;
        done += part;
    }
}
