/* For the files that build on stream.c: a stream of an input's own bytes, and filters over it. */
#ifndef FAROUT_IO_FILTER_H
#define FAROUT_IO_FILTER_H

#include "io/stream.h"

/* Opens an input without decompressing it. `recording` may be NULL; see
 * farout_stream_open_recorded. Close `*stream` whether or not this succeeds. */
farout_status farout_stream_open_raw(const char *path, const char *name,
                                     struct spill_buffer *recording, struct job *job,
                                     struct stream **stream, farout_error *error);

/* Turns the bytes of an inner stream into those of the stream around it. */
struct filter {
    farout_status (*pull)(void *state, struct stream *inner, void *buffer, size_t size, size_t *got,
                          farout_error *error);
    void (*free)(void *state);
};

/* Passes the rest of the stream through a filter. Takes over `state`, even if it fails. */
farout_status farout_stream_filter(struct stream *stream, const struct filter *filter, void *state,
                                   farout_error *error);

#endif
