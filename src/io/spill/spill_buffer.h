/* Temporary bytes: in memory while an allowance lasts, and in a nameless file beyond it. */
#ifndef FAROUT_IO_SPILL_SPILL_BUFFER_H
#define FAROUT_IO_SPILL_SPILL_BUFFER_H

#include "base/buffer.h"
#include "job/job.h"

#include <stdatomic.h>

enum { SPILL_SEGMENTS = 64 };

struct spill_buffer {
    struct job *job;
    const char *name; /* of the file, for messages */
    size_t allowance; /* the memory that it may still take */
    int64_t size;

    struct segment {
        char *bytes;
        int64_t start, end;
    } segments[SPILL_SEGMENTS];
    atomic_size_t segment_count;
    int file;           /* holds what follows the segments; -1 until it is needed */
    int64_t file_start; /* not 0 in a view of a section of another file */
};

void farout_spill_start(struct spill_buffer *buffer, struct job *job, size_t allowance);
/* Accepts a buffer that is all zeros. */
void farout_spill_end(struct spill_buffer *buffer);

/* Adds room for `bytes` at the end, which starts at `*offset`. One thread at a time, though others
 * may meanwhile write and read what was reserved before. */
farout_status farout_spill_reserve(struct spill_buffer *buffer, size_t bytes, int64_t *offset,
                                   farout_error *error);
farout_status farout_spill_write(struct spill_buffer *buffer, int64_t offset, const void *data,
                                 size_t bytes, farout_error *error);
farout_status farout_spill_read(const struct spill_buffer *buffer, int64_t offset, void *data,
                                size_t bytes, farout_error *error);
/* Reserves room at the end and writes `data` there. */
farout_status farout_spill_append(struct spill_buffer *buffer, const void *data, size_t bytes,
                                  farout_error *error);

/* Discards the bytes from `size` on. Their room is used again by what is added next. */
static inline void spill_truncate(struct spill_buffer *buffer, int64_t size)
{
    buffer->size = size;
}

/* Returns the address of the bytes if they are contiguous in memory, and otherwise NULL. */
char *farout_spill_view(const struct spill_buffer *buffer, int64_t offset, size_t bytes);

/* The buffer may keep in memory 1 / `parts` of what is left of the budget. */
static inline void spill_start_share(struct spill_buffer *buffer, struct job *job, size_t parts)
{
    farout_spill_start(buffer, job, farout_budget_available(job->budget) / parts);
}

/* The offset from which bytes go to the file. */
static inline int64_t spill_memory_end(const struct spill_buffer *buffer)
{
    size_t count = buffer->segment_count;
    return count ? buffer->segments[count - 1].end : 0;
}

/* The bytes that did not fit in memory. */
static inline int64_t spill_file_bytes(const struct spill_buffer *buffer)
{
    return buffer->file < 0 ? 0 : buffer->size - spill_memory_end(buffer);
}

#endif
