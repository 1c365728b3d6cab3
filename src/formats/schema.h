/* The list of columns that a reader builds, and the size of its batches. */
#ifndef FAROUT_FORMATS_SCHEMA_H
#define FAROUT_FORMATS_SCHEMA_H

#include "base/pool.h"
#include "formats/reader.h"

#include <string.h>

struct schema {
    const char *file; /* for messages */
    struct pool pool; /* holds the names, and whatever else should last as long as they do */
    struct column *columns;
    size_t count, capacity;
};

struct schema farout_schema_start(const char *file, struct budget *budget);
void farout_schema_end(struct schema *schema);

/* `name` is copied, and may be NULL. */
farout_status farout_schema_add(struct schema *schema, const char *name, enum value_type type,
                                farout_error *error);
/* Adds a column of another reader, with all that is known of it. */
farout_status farout_schema_add_copy(struct schema *schema, const struct column *column,
                                     farout_error *error);
/* Adds name[0] to name[length - 1]. */
farout_status farout_schema_add_vector(struct schema *schema, const char *name, size_t length,
                                       enum value_type type, farout_error *error);

/* How much a batch should hold: enough to make the cost of a call vanish, and little enough to stay
 * in the cache and in a reader's share of the budget. */
size_t farout_batch_bytes(const struct job *job);
size_t farout_batch_rows(const struct job *job, size_t bytes_per_row);
/* About what one row of the wanted columns takes once it is decoded. */
size_t farout_wanted_bytes(const uint8_t *wanted, size_t count);

static inline bool any_wanted(const uint8_t *wanted, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (wanted[i])
            return true;
    return false;
}

#endif
