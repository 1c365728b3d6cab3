/* Scratch space that is filled from start to end. */
#ifndef FAROUT_RESULT_SPILL_SHARE_H
#define FAROUT_RESULT_SPILL_SHARE_H

#include "io/spill/spill_buffer.h"

/* It may keep one part in `parts` of what is left of the budget. */
static inline void shelf_start(struct spill_buffer *shelf, struct job *job, size_t parts)
{
    farout_spill_start(shelf, job, farout_budget_available(job->budget) / parts);
}

static inline int64_t shelf_spilled_bytes(const struct spill_buffer *shelf)
{
    size_t segments = shelf->segment_count;
    return shelf->file < 0 ? 0 : shelf->size - (segments ? shelf->segments[segments - 1].end : 0);
}

#endif
