/* Carves many arrays out of one allocation. A back end lays its arrays out in one function, and
 * runs that first without memory to learn the size, so the estimate cannot drift from the truth. */
#ifndef FAROUT_BASE_ARENA_H
#define FAROUT_BASE_ARENA_H

#include "base/numbers.h"

#include <stdbool.h>

struct arena {
    char *memory; /* NULL when only measuring */
    size_t used;
};

static inline void *arena_take(struct arena *arena, size_t bytes)
{
    size_t offset = arena->used;
    arena->used += round_up(bytes, 256);
    return arena->memory ? arena->memory + offset : NULL;
}

#define ARENA_TAKE(arena, pointer, count)                                                          \
    ((pointer) = (__typeof__(pointer))arena_take(arena, (count) * sizeof *(pointer)))

/* The largest count up to `most` that fits, or 0. `fits` must hold for all the smaller ones. */
static inline size_t largest_fitting(size_t most, bool (*fits)(const void *context, size_t count),
                                     const void *context)
{
    size_t low = 0;
    while (low < most) {
        size_t middle = most - (most - low) / 2;
        if (fits(context, middle))
            low = middle;
        else
            most = middle - 1;
    }
    return low;
}

#endif
