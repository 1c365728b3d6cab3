/* The bytes of one input, in order: a file, an object in S3 or standard input, with gzip or zstd
 * undone. */
#ifndef FAROUT_IO_STREAM_H
#define FAROUT_IO_STREAM_H

#include "job/job.h"

struct remote;
struct spill_buffer;
struct stream;

/* "-" is standard input. Compression is recognised from the content. `path` must outlive it. */
farout_status farout_stream_open(const char *path, struct job *job, struct stream **stream,
                                 farout_error *error);

/* Like farout_stream_open, for a file that messages call `name`, which must outlive the stream. */
farout_status farout_stream_open_as(const char *path, const char *name, struct job *job,
                                    struct stream **stream, farout_error *error);

/* Like farout_stream_open, for a pipe that may have to be read again. If `recording` is empty, the
 * pipe's bytes are added to it as they come; otherwise they are taken from it. */
farout_status farout_stream_open_recorded(const char *path, struct spill_buffer *recording,
                                          struct job *job, struct stream **stream,
                                          farout_error *error);
/* Adds nothing more to the recording, if there is one. */
void farout_stream_stop_recording(struct stream *stream);

/* What messages call the input at `path`. */
const char *farout_input_name(const char *path);

/* Reads an input to its end, as it is, into a temporary file that the caller closes. */
farout_status farout_stream_copy_raw(const char *path, struct job *job, int *file,
                                     farout_error *error);

/* Gives up to `size` bytes; `*got` is 0 only at the end. */
typedef farout_status pull_fn(void *context, void *buffer, size_t size, size_t *got,
                              farout_error *error);

/* A stream over any other source of bytes, such as a member of an archive. `name` and `context`
 * must outlive it. */
farout_status farout_stream_wrap(pull_fn *pull, void *context, const char *name, struct job *job,
                                 struct stream **stream, farout_error *error);

/* Accepts NULL. */
void farout_stream_close(struct stream *stream);

/* What messages call the stream. */
const char *farout_stream_name(const struct stream *stream);

/* Fills `buffer`; `*got` falls short of `size` only at the end. Checks for cancellation. */
farout_status farout_stream_read(struct stream *stream, void *buffer, size_t size, size_t *got,
                                 farout_error *error);

/* Shows the next `size` bytes, or fewer at the end, without consuming them. They stay valid until
 * the next call on the stream. */
farout_status farout_stream_peek(struct stream *stream, size_t size, const char **bytes,
                                 size_t *got, farout_error *error);
/* Consumes bytes that the last peek showed. */
void farout_stream_skip(struct stream *stream, size_t size);

/* The number of bytes consumed so far. */
int64_t farout_stream_offset(const struct stream *stream);

/* The number of bytes taken from the file itself, before decompression. */
int64_t farout_stream_file_bytes(const struct stream *stream);

/* The size of an uncompressed regular file, which can also be opened by its path; otherwise -1. */
int64_t farout_stream_size(const struct stream *stream);

/* The object in S3, if the stream has its bytes as they are; otherwise NULL. */
const struct remote *farout_stream_remote(const struct stream *stream);

/* For a library that must seek: the path of a regular file with the stream's bytes, valid until the
 * stream is closed. Any other input is first copied to a temporary file. Nothing may
 * have been consumed before the call, and nothing is read from the stream after it. */
farout_status farout_stream_path(struct stream *stream, const char **path, farout_error *error);

/* From here on, converts UTF-16 to UTF-8 and drops a byte-order mark. */
farout_status farout_stream_decode_text(struct stream *stream, farout_error *error);

#endif
