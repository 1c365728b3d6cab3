/* Carves small allocations out of slabs, and grows arrays by doubling. */
#include "formats/arena.h"

#include "base/numbers.h"

#include <stdalign.h>
#include <stdarg.h>
#include <string.h>

enum { SLAB_BYTES = 16 * 1024 };

struct slab {
    struct slab *next;
    size_t used, size;
    alignas(uint64_t) char bytes[];
};

void *farout_arena_take(struct arena *arena, size_t count, size_t size, farout_error *error)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) {
        farout_describe(error, 0, "cannot allocate %zu items of %zu bytes", count, size);
        return NULL;
    }
    bytes = round_up(bytes, alignof(uint64_t));

    struct slab *slab = arena->slabs;
    if (!slab || bytes > slab->size - slab->used) {
        /* A large request gets a slab of its own size, so that little of any slab is wasted. */
        size_t room = bytes > SLAB_BYTES / 8 ? bytes : SLAB_BYTES;
        slab = farout_allocate(arena->budget, 1, sizeof *slab + room, error);
        if (!slab)
            return NULL;
        struct slab **place = room == bytes && arena->slabs ? &arena->slabs->next : &arena->slabs;
        slab->size = room;
        slab->next = *place;
        *place = slab;
    }
    slab->used += bytes;
    arena->bytes += bytes;
    return slab->bytes + slab->used - bytes;
}

char *farout_arena_copy(struct arena *arena, struct text text, farout_error *error)
{
    char *copy = farout_arena_take(arena, text.length + 1, 1, error);
    return copy && text.length ? memcpy(copy, text.bytes, text.length) : copy;
}

char *farout_arena_print(struct arena *arena, farout_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);

    char *text = farout_arena_take(arena, size, 1, error);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}

void farout_arena_clear(struct arena *arena)
{
    while (arena->slabs) {
        struct slab *next = arena->slabs->next;
        farout_release(arena->slabs);
        arena->slabs = next;
    }
    arena->bytes = 0;
}

void *farout_grow(struct budget *budget, void *items, size_t *capacity, size_t needed, size_t size,
                  farout_error *error)
{
    if (items && needed <= *capacity)
        return items;
    size_t larger = max_size(max_size(needed, 2 * *capacity), 16);
    void *grown = farout_allocate(budget, larger, size, error);
    if (!grown)
        return NULL;
    if (items)
        memcpy(grown, items, *capacity * size);
    farout_release(items);
    *capacity = larger;
    return grown;
}

farout_status farout_pile_reserve(struct pile *pile, size_t more, farout_error *error)
{
    size_t needed;
    if (__builtin_add_overflow(pile->length, more, &needed))
        return FAROUT_FAIL_MEMORY(error);
    char *bytes = farout_grow(pile->budget, pile->bytes, &pile->capacity, needed, 1, error);
    if (!bytes)
        return FAROUT_ERROR_MEMORY;
    pile->bytes = bytes;
    return FAROUT_OK;
}

farout_status farout_pile_append(struct pile *pile, const void *bytes, size_t length,
                                 farout_error *error)
{
    FAROUT_TRY(farout_pile_reserve(pile, length, error));
    memcpy(pile->bytes + pile->length, bytes, length);
    pile->length += length;
    return FAROUT_OK;
}
