/* Records of one size that arrive in any order and are read in the order of their rows: in memory
 * if they fit, and otherwise sorted in temporary files. */
#ifndef FAROUT_IO_SPILL_SORTER_H
#define FAROUT_IO_SPILL_SORTER_H

#include "job/job.h"

struct sorter;

/* The simplest record. Every record starts with its row, which no other shares. */
struct row_value {
    int64_t row;
    double value;
};

/* A store for `count` records, whose size is a multiple of 8. It takes at most a quarter of what
 * is left of the budget, now and never later. Free `*store` whether or not this succeeds. */
farout_status farout_sorter_new(struct job *job, size_t record_bytes, int64_t count,
                                struct sorter **sorter, farout_error *error);
void farout_sorter_free(struct sorter *sorter);

/* Writes record `index` of those being added. `worker` is as for a task_fn. */
typedef void record_fn(const void *context, size_t index, size_t worker, void *record);

/* Adds `count` records, which the job's workers write. */
farout_status farout_sorter_add(struct sorter *sorter, size_t count, record_fn *write,
                                const void *context, farout_error *error);
/* Sorts the records. No more may be added, and only the job's budget is needed from here on. */
farout_status farout_sorter_finish(struct sorter *sorter, farout_error *error);

int64_t farout_sorter_count(const struct sorter *sorter);
int64_t farout_sorter_spilled_bytes(const struct sorter *sorter);

/* On a finished store, from any number of threads: copies records [first, first + count). */
farout_status farout_sorter_read(const struct sorter *sorter, int64_t first, size_t count,
                                 void *records, farout_error *error);
/* The same for `bytes` from byte `offset` on, as if the records lay end to end. */
farout_status farout_sorter_read_bytes(const struct sorter *sorter, int64_t offset, size_t bytes,
                                       void *to, farout_error *error);

#endif
