/* The rows of an input as they are, before cleaning, at random access. This is the header for the
 * layers above. */
#ifndef FAROUT_SOURCE_SOURCE_H
#define FAROUT_SOURCE_SOURCE_H

#include "io/input_files.h"
#include "source/state.h"
#include "source/target.h"

/* Reads the headers, and all of each file that cannot be read at random. Close the source whether
 * or not this succeeds. */
farout_status farout_source_open(struct source *source, const farout_input *input, struct job *job,
                                 bool load_all, struct reference_columns reference,
                                 farout_error *error);
void farout_source_close(struct source *source);

/* Reads positions [first, first + count) and their row numbers. A gap is not finite. A row that
 * does not pass --where has NO_ROW and NaNs. Derived columns need a target of float64. Calls with
 * different lanes, which are below job->threads, may run at once. */
farout_status farout_source_read(struct source *source, size_t lane, int64_t first, size_t count,
                                 struct target target, int64_t *rows, farout_error *error);

/* Says that the lane is about to read these positions in order, in several calls, so that no other
 * lane displaces them. Call it again with a count of 0 afterwards, even after a failure. */
void farout_source_expect(struct source *source, size_t lane, int64_t first, size_t count);

/* How many rows of `row_bytes` to read at a time, to work on them while they are in cache. */
size_t farout_source_stride(const struct source *source, size_t row_bytes);

/* The text of one cell, in a column that is loaded or has its text in the id records. It is valid
 * until the next call. One thread at a time. */
farout_status farout_source_text(struct source *source, int64_t row, size_t column,
                                 struct text *text, farout_error *error);

/* Says that the ids of these rows, in any order, are about to be asked for. Rows of other shards
 * are ignored. */
farout_status farout_source_expect_ids(struct source *source, const int64_t *rows, size_t count,
                                       farout_error *error);

/* How to read that text as a number. */
enum notation farout_source_notation(const struct source *source, int64_t row, size_t column);

/* The bytes of numbers decoded from row groups so far, and those of temporary copies. */
int64_t farout_source_decoded_bytes(const struct source *source);
int64_t farout_source_spilled_bytes(const struct source *source);

#endif
