/* Collects columns within the stated limits. */
#include "formats/schema.h"

#include "base/numbers.h"
#include "base/text/utf8.h"

#include <stdlib.h>

struct schema farout_schema_start(const char *file, struct budget *budget)
{
    return (struct schema){.file = file, .pool = {.budget = budget}};
}

void farout_schema_end(struct schema *schema)
{
    farout_pool_clear(&schema->pool);
    farout_release(schema->columns);
    *schema = farout_schema_start(schema->file, schema->pool.budget);
}

static farout_status make_room(struct schema *schema, size_t more, farout_error *error)
{
    if (more > MAX_COLUMNS - schema->count)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s has more than the limit of %zu columns",
                           schema->file, MAX_COLUMNS);
    struct column *columns = farout_grow(schema->pool.budget, schema->columns, &schema->capacity,
                                         schema->count + more, sizeof *columns, error);
    if (!columns)
        return FAROUT_ERROR_MEMORY;
    schema->columns = columns;
    return FAROUT_OK;
}

/* Names are UTF-8 whatever the file's encoding. Gives NULL for an empty one. */
static farout_status copy_name(struct schema *schema, const char *name, const char **copy,
                               farout_error *error)
{
    *copy = NULL;
    if (!name || !*name)
        return FAROUT_OK;
    char *converted = farout_text_copy(text_of(name));
    if (!converted)
        return FAROUT_FAIL_MEMORY(error);
    *copy = farout_pool_copy(&schema->pool, text_of(converted), error);
    free(converted);
    return *copy ? FAROUT_OK : FAROUT_ERROR_MEMORY;
}

farout_status farout_schema_add(struct schema *schema, const char *name, enum value_type type,
                                farout_error *error)
{
    FAROUT_TRY(make_room(schema, 1, error));
    FAROUT_TRY(copy_name(schema, name, &name, error));
    schema->columns[schema->count++] = (struct column){.name = name, .type = type};
    return FAROUT_OK;
}

farout_status farout_schema_add_copy(struct schema *schema, const struct column *column,
                                     farout_error *error)
{
    FAROUT_TRY(farout_schema_add(schema, column->name, column->type, error));
    struct column *copy = &schema->columns[schema->count - 1];
    const char *name = copy->name;
    *copy = *column;
    copy->name = name;
    return copy_name(schema, column->format, &copy->format, error);
}

farout_status farout_schema_add_vector(struct schema *schema, const char *name, size_t length,
                                       enum value_type type, farout_error *error)
{
    FAROUT_TRY(make_room(schema, length, error));
    FAROUT_TRY(copy_name(schema, name, &name, error));
    for (size_t i = 0; i < length; i++) {
        const char *element = NULL;
        if (name) {
            element = farout_pool_print(&schema->pool, error, "%s[%zu]", name, i);
            if (!element)
                return FAROUT_ERROR_MEMORY;
        }
        schema->columns[schema->count++] = (struct column){.name = element, .type = type};
    }
    return FAROUT_OK;
}

size_t farout_batch_bytes(const struct job *job)
{
    return min_size(farout_budget_limit(job->budget) / 32, 2 * MIB);
}

size_t farout_batch_rows(const struct job *job, size_t bytes_per_row)
{
    return clamp_size(farout_batch_bytes(job) / max_size(bytes_per_row, 1), 1, 16384);
}

size_t farout_wanted_bytes(const uint8_t *wanted, size_t count)
{
    enum { TYPICAL_TEXT = 16 };
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += wanted[i] ? sizeof(double) + 1 : 0;
        bytes += wanted[i] & WANT_TEXTS ? sizeof(struct text) + TYPICAL_TEXT : 0;
    }
    return bytes;
}
