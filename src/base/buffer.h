/* Memory from a budget that grows on demand. */
#ifndef FAROUT_BASE_BUFFER_H
#define FAROUT_BASE_BUFFER_H

#include "base/budget.h"

/* Start it zeroed, and end it by releasing `bytes`. Only appending uses `length`. */
struct buffer {
    char *bytes;
    size_t length, capacity;
};

/* Makes room for `size` bytes, keeping the first `keep`. */
farout_status farout_buffer_reserve(struct buffer *buffer, struct budget *budget, size_t size,
                                    size_t keep, farout_error *error);
/* Makes room for `more` bytes past `length`. */
farout_status farout_buffer_extend(struct buffer *buffer, struct budget *budget, size_t more,
                                   farout_error *error);
farout_status farout_buffer_append(struct buffer *buffer, struct budget *budget, const void *bytes,
                                   size_t length, farout_error *error);

/* The same for an array. Returns `items`, which may be NULL, or a larger copy of it, with room for
 * `needed` items; or NULL with a message for FAROUT_ERROR_MEMORY, leaving `items` as it was. */
void *farout_grow(struct budget *budget, void *items, size_t *capacity, size_t needed, size_t size,
                  farout_error *error);

#endif
