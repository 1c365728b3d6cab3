/* Passes buffered bytes to a stream and remembers the first failure. */
#include "report/sink.h"

#include "base/numbers.h"

#include <errno.h>

void farout_sink_drain(struct sink *sink)
{
    errno = 0;
    if (sink->stream && !sink->failure &&
        fwrite(sink->buffer, 1, sink->used, sink->stream) != sink->used)
        sink->failure = errno ? errno : EIO;
    sink->passed_on += sink->used;
    sink->used = 0;
}

void farout_sink_flush(struct sink *sink)
{
    farout_sink_drain(sink);
    if (sink->stream && !sink->failure && fflush(sink->stream) != 0)
        sink->failure = errno ? errno : EIO;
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
