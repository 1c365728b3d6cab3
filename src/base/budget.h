/* The memory budget that every large allocation of a run comes out of. Thread-safe. */
#ifndef FAROUT_BASE_BUDGET_H
#define FAROUT_BASE_BUDGET_H

#include "base/error.h"

struct budget;

farout_status farout_budget_new(size_t limit, struct budget **budget, farout_error *error);
/* Sets `bytes` of the parent aside, for one thread at a time. What the new budget needs beyond them
 * comes from the parent, whose limit it has. */
farout_status farout_budget_reserve(struct budget *parent, size_t bytes, struct budget **budget,
                                    farout_error *error);
/* Everything allocated from the budget must have been released. */
void farout_budget_free(struct budget *budget);

size_t farout_budget_limit(const struct budget *budget);
size_t farout_budget_available(const struct budget *budget);
size_t farout_budget_peak(const struct budget *budget);

/* Accounts for memory that something else allocates, such as a library or the CUDA driver. */
farout_status farout_budget_charge(struct budget *budget, size_t bytes, farout_error *error);
void farout_budget_refund(struct budget *budget, size_t bytes);
/* The same for many small objects that a library has freed. The heap would keep their pages
 * resident, so this gives those back to the system. */
void farout_budget_refund_heap(struct budget *budget, size_t bytes);

/* How much memory a GPU has free is known only by trying, and others may take some at any time. A
 * back end that is refused `bytes` in all says so, which lowers the ceiling to half of that, and
 * fails. farout_tables_attempt then starts again. Until then the ceiling is SIZE_MAX. */
size_t farout_budget_device_ceiling(const struct budget *budget);
void farout_budget_device_refused(struct budget *budget, size_t bytes);

/* Returns `count` zeroed items of `size` bytes, aligned to 64 bytes, or NULL with a message for
 * FAROUT_ERROR_MEMORY. Each allocation costs BUDGET_OVERHEAD bytes more. */
void *farout_allocate(struct budget *budget, size_t count, size_t size, farout_error *error);
/* Accepts NULL. Large allocations go straight back to the system. */
void farout_release(void *memory);

enum { BUDGET_OVERHEAD = 64 };

/* Points `pointer` at `count` new items and evaluates to a status. */
#define FAROUT_ALLOCATE(budget, pointer, count, error)                                             \
    (((pointer) = (__typeof__(pointer))farout_allocate(budget, count, sizeof *(pointer), error))   \
         ? FAROUT_OK                                                                               \
         : FAROUT_ERROR_MEMORY)

#endif
