/* Carves small allocations out of slabs. */
#include "base/pool.h"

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

void *farout_pool_take(struct pool *pool, size_t count, size_t size, farout_error *error)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) {
        farout_describe(error, 0, "cannot allocate %zu items of %zu bytes", count, size);
        return NULL;
    }
    bytes = round_up(bytes, alignof(uint64_t));

    struct slab *slab = pool->slabs;
    if (!slab || bytes > slab->size - slab->used) {
        /* A large request gets a slab of its own size, so that little of any slab is wasted. */
        size_t room = bytes > SLAB_BYTES / 8 ? bytes : SLAB_BYTES;
        slab = farout_allocate(pool->budget, 1, sizeof *slab + room, error);
        if (!slab)
            return NULL;
        struct slab **place = room == bytes && pool->slabs ? &pool->slabs->next : &pool->slabs;
        slab->size = room;
        slab->next = *place;
        *place = slab;
    }
    slab->used += bytes;
    pool->bytes += bytes;
    return slab->bytes + slab->used - bytes;
}

char *farout_pool_copy(struct pool *pool, struct text text, farout_error *error)
{
    char *copy = farout_pool_take(pool, text.length + 1, 1, error);
    return copy && text.length ? memcpy(copy, text.bytes, text.length) : copy;
}

char *farout_pool_print(struct pool *pool, farout_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);

    char *text = farout_pool_take(pool, size, 1, error);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}

void farout_pool_clear(struct pool *pool)
{
    while (pool->slabs) {
        struct slab *next = pool->slabs->next;
        farout_release(pool->slabs);
        pool->slabs = next;
    }
    pool->bytes = 0;
}
