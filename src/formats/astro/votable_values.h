/* The VALUES elements of a VOTable that have an ID, by which later ones may refer to them. */
#ifndef FAROUT_FORMATS_ASTRO_VOTABLE_VALUES_H
#define FAROUT_FORMATS_ASTRO_VOTABLE_VALUES_H

#include "formats/arena.h"

/* Starts as {.arena = {budget}}; clear the arena at the end. */
struct votable_values {
    struct arena arena;
    const struct named_values *latest;
};

/* `null` is the element's null value, or NULL if it has none. The strings are copied. */
farout_status farout_votable_values_add(struct votable_values *values, const char *id,
                                        const char *null, farout_error *error);

/* Returns whether an element has that ID, and gives its null value. */
bool farout_votable_values_find(const struct votable_values *values, const char *id,
                                const char **null);

#endif
