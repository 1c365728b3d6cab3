/* For spill buffers that are only appended to, and that each get a share of the budget. */
#ifndef FAROUT_RESULT_SPILL_SHARE_H
#define FAROUT_RESULT_SPILL_SHARE_H

#include "io/spill/spill_buffer.h"

/* The buffer may keep in memory 1 / `parts` of what is left of the budget. */
static inline void spill_start_share(struct spill_buffer *buffer, struct job *job, size_t parts)
{
    farout_spill_start(buffer, job, farout_budget_available(job->budget) / parts);
}

/* The bytes that did not fit in memory. */
static inline int64_t spill_file_bytes(const struct spill_buffer *buffer)
{
    size_t segments = buffer->segment_count;
    return buffer->file < 0 ? 0
                            : buffer->size - (segments ? buffer->segments[segments - 1].end : 0);
}

#endif
