/* A buffer that keeps its contents grows by half, so appending takes constant time on average. */
#include "base/buffer.h"

#include "base/numbers.h"

#include <string.h>

farout_status farout_buffer_reserve(struct buffer *buffer, struct budget *budget, size_t size,
                                    size_t keep, farout_error *error)
{
    if (buffer->bytes && size <= buffer->capacity)
        return FAROUT_OK;
    size_t capacity = max_size(size + size / 8, keep + keep / 2);
    if (keep == 0) {
        farout_release(buffer->bytes);
        *buffer = (struct buffer){0};
    }
    char *bytes;
    FAROUT_TRY(FAROUT_ALLOCATE(budget, bytes, capacity, error));
    if (buffer->bytes)
        memcpy(bytes, buffer->bytes, keep);
    farout_release(buffer->bytes);
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return FAROUT_OK;
}

farout_status farout_buffer_extend(struct buffer *buffer, struct budget *budget, size_t more,
                                   farout_error *error)
{
    if (more > SIZE_MAX / 2 - buffer->length)
        return FAROUT_FAIL_MEMORY(error);
    return farout_buffer_reserve(buffer, budget, buffer->length + more, buffer->length, error);
}

farout_status farout_buffer_append(struct buffer *buffer, struct budget *budget, const void *bytes,
                                   size_t length, farout_error *error)
{
    FAROUT_TRY(farout_buffer_extend(buffer, budget, length, error));
    memcpy(buffer->bytes + buffer->length, bytes, length);
    buffer->length += length;
    return FAROUT_OK;
}

void *farout_grow(struct budget *budget, void *items, size_t *capacity, size_t needed, size_t size,
                  farout_error *error)
{
    struct buffer buffer = {.bytes = items, .capacity = *capacity * size};
    if (farout_buffer_reserve(&buffer, budget, needed * size, buffer.capacity, error) != FAROUT_OK)
        return NULL;
    *capacity = buffer.capacity / size;
    return buffer.bytes;
}
