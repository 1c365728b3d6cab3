/* A pool of threads that runs the items of a loop in parallel. */
#ifndef FAROUT_BASE_WORKERS_H
#define FAROUT_BASE_WORKERS_H

#include "base/monitor.h"

struct workers;

/* Does one item. `worker` is below the pool's size and unique among the calls in progress, so it
 * can index scratch space. */
typedef farout_status task_fn(void *context, size_t item, size_t worker, farout_error *error);

/* The calling thread counts as one of `size` workers; the others start when first needed. */
farout_status farout_workers_new(size_t size, struct monitor *monitor, struct workers **workers,
                                 farout_error *error);
void farout_workers_free(struct workers *workers);

/* Runs items [0, count), handed out in ascending order, and checks for cancellation between them.
 * After a failure no more start, and the lowest item that failed gives the status and message. A
 * pool runs one loop at a time: a task must not use its own pool. */
farout_status farout_workers_run(struct workers *workers, size_t count, task_fn *task,
                                 void *context, farout_error *error);

#endif
