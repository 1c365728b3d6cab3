/* Temporary bytes: in memory while an allowance lasts, and in a nameless file beyond it. */
#ifndef FAROUT_IO_SPILL_SPILL_BUFFER_H
#define FAROUT_IO_SPILL_SPILL_BUFFER_H

#include "job/job.h"

#include <stdatomic.h>

enum { SCRATCH_SEGMENTS = 64 };

struct scratch {
    struct job *job;
    const char *name; /* of the file, for messages */
    size_t allowance; /* the memory that it may still take */
    int64_t size;

    struct segment {
        char *bytes;
        int64_t start, end;
    } segments[SCRATCH_SEGMENTS];
    atomic_size_t segment_count;
    int file;           /* holds what follows the segments; -1 until it is needed */
    int64_t file_start; /* not 0 in a view of a section of another file */
};

void farout_scratch_start(struct scratch *scratch, struct job *job, size_t allowance);
void farout_scratch_end(struct scratch *scratch);

/* Adds room for `bytes` at the end, which starts at `*offset`. One thread at a time, though others
 * may meanwhile write and read what was reserved before. */
farout_status farout_scratch_reserve(struct scratch *scratch, size_t bytes, int64_t *offset,
                                     farout_error *error);
farout_status farout_scratch_write(struct scratch *scratch, int64_t offset, const void *buffer,
                                   size_t bytes, farout_error *error);
farout_status farout_scratch_read(const struct scratch *scratch, int64_t offset, void *buffer,
                                  size_t bytes, farout_error *error);
/* Reserves room and writes it. */
farout_status farout_scratch_append(struct scratch *scratch, const void *buffer, size_t bytes,
                                    farout_error *error);

/* Where the bytes are, if they lie together in memory; otherwise NULL. */
char *farout_scratch_view(const struct scratch *scratch, int64_t offset, size_t bytes);

/* Memory from a budget that grows on demand. Start it zeroed, and release `bytes`. */
struct buffer {
    char *bytes;
    size_t capacity;
};

/* Makes room for `size` bytes, keeping the first `keep`. */
farout_status farout_buffer_reserve(struct buffer *buffer, struct budget *budget, size_t size,
                                    size_t keep, farout_error *error);

#endif
