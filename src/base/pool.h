/* Many small allocations from the budget that end together. */
#ifndef FAROUT_BASE_POOL_H
#define FAROUT_BASE_POOL_H

#include "base/buffer.h"
#include "base/text/text.h"

/* Initialise it as {budget}. Its allocations never move. */
struct pool {
    struct budget *budget;
    struct slab *slabs; /* the newest first */
    size_t bytes;       /* given out since it was last cleared */
};

/* Returns `count` zeroed items, or NULL with a message for FAROUT_ERROR_MEMORY. */
void *farout_pool_take(struct pool *pool, size_t count, size_t size, farout_error *error);
/* Returns a copy that ends in a NUL, or NULL likewise. */
char *farout_pool_copy(struct pool *pool, struct text text, farout_error *error);
char *farout_pool_print(struct pool *pool, farout_error *error, const char *format, ...)
    FAROUT_PRINTF(3, 4);
/* Releases everything. The pool can be used again. */
void farout_pool_clear(struct pool *pool);

/* Points `pointer` at `count` new items and evaluates to a status. */
#define POOL_TAKE(pool, pointer, count, error)                                                     \
    (((pointer) = (__typeof__(pointer))farout_pool_take(pool, count,                               \
                                                        sizeof(__typeof__(*(pointer))), error))    \
         ? FAROUT_OK                                                                               \
         : FAROUT_ERROR_MEMORY)

#endif
