/* A part's file, opened again after the source has its columns. */
#ifndef FAROUT_SOURCE_PART_READER_H
#define FAROUT_SOURCE_PART_READER_H

#include "source/state.h"

struct part_reader {
    struct stream *stream; /* NULL for a caller's own rows */
    struct reader *reader; /* not yet started */
    size_t *places;        /* for each of the files' columns, its index in the reader */
};

/* Opens the part's bytes, unless its file has changed. */
farout_status farout_part_stream_open(const struct part *part, struct job *job,
                                      struct stream **stream, farout_error *error);

/* Opens a caller's Arrow stream or data frame, by the rules of a format's `open`. */
farout_status farout_callers_reader_open(const struct source *source, struct job *job,
                                         struct reader **reader, farout_error *error);

/* `job` may be a copy of the source's, and must outlive the reader. Close it whether or not this
 * succeeds. */
farout_status farout_part_reader_open(struct part_reader *self, const struct source *source,
                                      const struct part *part, struct job *job,
                                      farout_error *error);
/* Accepts one that is zeroed, and leaves it so. */
void farout_part_reader_close(struct part_reader *self);

#endif
