/* Keeps the null values of VALUES elements in a list. */
#include "formats/astro/votable_values.h"

struct named_values {
    const struct named_values *earlier;
    const char *id, *null;
};

farout_status farout_votable_values_add(struct votable_values *values, const char *id,
                                        const char *null, farout_error *error)
{
    struct named_values *added;
    FAROUT_TRY(ARENA_TAKE(&values->arena, added, 1, error));
    added->id = farout_arena_copy(&values->arena, text_of(id), error);
    added->null = null ? farout_arena_copy(&values->arena, text_of(null), error) : NULL;
    if (!added->id || (null && !added->null))
        return FAROUT_ERROR_MEMORY;
    added->earlier = values->latest;
    values->latest = added;
    return FAROUT_OK;
}

bool farout_votable_values_find(const struct votable_values *values, const char *id,
                                const char **null)
{
    for (const struct named_values *item = values->latest; item; item = item->earlier) {
        if (strcmp(item->id, id) == 0) {
            *null = item->null;
            return true;
        }
    }
    return false;
}
