/* An array that lies in the budget if it is small, and otherwise in a mapped temporary file. */
#ifndef FAROUT_IO_SPILL_MAPPED_ARRAY_H
#define FAROUT_IO_SPILL_MAPPED_ARRAY_H

#include "job/job.h"

struct mapped_array {
    void *items;
    size_t file_bytes; /* 0 if the array is in the budget */
};

/* Makes `count` zeroed items, taking at most `allowance` bytes of the budget. */
farout_status farout_mapped_array_open(struct mapped_array *array, const struct job *job,
                                       size_t count, size_t size, size_t allowance,
                                       farout_error *error);
/* Accepts an array that is all zeros. */
void farout_mapped_array_close(struct mapped_array *array);

/* Drops the file's pages from the process's resident memory; no data is lost. Code that goes
 * through the array must call this every so often, and may do so from any thread. */
void farout_mapped_array_evict(const struct mapped_array *array);

#endif
