/* An output buffer that is cheap enough to fill a byte at a time. */
#ifndef FAROUT_BASE_TEXT_SINK_H
#define FAROUT_BASE_TEXT_SINK_H

#include "base/error.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Set one of `stream`, `memory` and `write`, and zero the rest. With none it only counts bytes. */
struct sink {
    FILE *stream;
    char *memory; /* with room for all that is written */
    void (*write)(void *context, const char *bytes, size_t count);
    void *context;
    int failure; /* the errno of the first write that failed; later ones are dropped */
    size_t used, drained;
    char buffer[16384];
};

/* Empties the buffer into the destination. */
void farout_sink_drain(struct sink *sink);
/* Drains the buffer, and flushes the stream. */
void farout_sink_flush(struct sink *sink);
/* Fails if any write has failed. `name` is for the message. */
farout_status farout_sink_check(const struct sink *sink, const char *name, farout_error *error);

void farout_sink_bytes(struct sink *sink, const void *bytes, size_t count);
/* The same for many bytes, which bypass the buffer. */
void farout_sink_bulk(struct sink *sink, const void *bytes, size_t count);

/* Room for `count` bytes, a few dozen at most. The caller adds the number it wrote to `used`. */
static inline char *sink_room(struct sink *sink, size_t count)
{
    if (sizeof sink->buffer - sink->used < count)
        farout_sink_drain(sink);
    return sink->buffer + sink->used;
}

static inline void sink_char(struct sink *sink, char byte)
{
    if (sink->used == sizeof sink->buffer)
        farout_sink_drain(sink);
    sink->buffer[sink->used++] = byte;
}

static inline void sink_text(struct sink *sink, const char *text)
{
    farout_sink_bytes(sink, text, strlen(text));
}

static inline void sink_repeat(struct sink *sink, char byte, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sink_char(sink, byte);
}

static inline size_t sink_size(const struct sink *sink)
{
    return sink->drained + sink->used;
}

#endif
