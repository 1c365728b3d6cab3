/* Many small allocations from the budget that end together. */
#ifndef FAROUT_BASE_POOL_H
#define FAROUT_BASE_POOL_H

#include "base/buffer.h"
#include "base/text/text.h"

/* Initialise it as {budget}. Its allocations never move. */
struct arena {
    struct budget *budget;
    struct slab *slabs; /* the newest first */
    size_t bytes;       /* given out since it was last cleared */
};

/* Returns `count` zeroed items, or NULL with a message for FAROUT_ERROR_MEMORY. */
void *farout_arena_take(struct arena *arena, size_t count, size_t size, farout_error *error);
/* Returns a copy that ends in a NUL, or NULL likewise. */
char *farout_arena_copy(struct arena *arena, struct text text, farout_error *error);
char *farout_arena_print(struct arena *arena, farout_error *error, const char *format, ...)
    FAROUT_PRINTF(3, 4);
/* Releases everything. The arena can be used again. */
void farout_arena_clear(struct arena *arena);

/* Points `pointer` at `count` new items and evaluates to a status. */
#define ARENA_TAKE(arena, pointer, count, error)                                                   \
    (((pointer) = (__typeof__(pointer))farout_arena_take(arena, count,                             \
                                                         sizeof(__typeof__(*(pointer))), error))   \
         ? FAROUT_OK                                                                               \
         : FAROUT_ERROR_MEMORY)

#endif
