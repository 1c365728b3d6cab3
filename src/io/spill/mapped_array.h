/* An array that lies in the budget if it is small, and otherwise in a mapped temporary file. */
#ifndef FAROUT_IO_SPILL_MAPPED_ARRAY_H
#define FAROUT_IO_SPILL_MAPPED_ARRAY_H

#include "job/job.h"

struct mapped_array {
    void *items;
    size_t file_bytes; /* 0 if it is in the budget */
};

/* Makes `count` zeroed items, taking at most `allowance` bytes of the budget. */
farout_status farout_mapped_array_open(struct mapped_array *array, const struct job *job,
                                       size_t count, size_t size, size_t allowance,
                                       farout_error *error);
/* Accepts one that is all zeros. */
void farout_mapped_array_close(struct mapped_array *array);

/* Takes the pages of a file out of the process's memory, losing nothing. Whoever goes through the
 * array calls it every so often, from any thread. */
void farout_mapped_array_evict(const struct mapped_array *array);

#endif
