/* Reads a file that can be read only once, or only slowly, into a matrix in the source's spill
 * buffer. */
#ifndef FAROUT_SOURCE_SPOOL_H
#define FAROUT_SOURCE_SPOOL_H

#include "source/state.h"

/* `places` is from farout_columns_match. `wanted` is zeroed room for the reader's flags, and must
 * outlive it. `stream` is only watched, for progress, which counts rows if it is NULL. */
farout_status farout_spool_batches(struct source *source, struct part *part, struct reader *reader,
                                   const struct stream *stream, const size_t *places,
                                   uint8_t *wanted, farout_error *error);

#endif
