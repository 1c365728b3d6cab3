/* A category is held as one float64, its key. Keys are equal when the values are, whatever the
 * format: a number is its own key, and anything else gets a 62-bit hash in the form of a number of
 * at least SMALLEST_HASHED_KEY. A gap is NaN. Stores hold keys, so a rule never changes. */
#ifndef FAROUT_SOURCE_CATEGORY_KEY_H
#define FAROUT_SOURCE_CATEGORY_KEY_H

#include "formats/values.h"

#include <float.h>

#define SMALLEST_HASHED_KEY 0x1p512

/* The key that --missing mean gives a gap, which is thus a category of its own. */
#define GAP_CATEGORY (-DBL_MAX)

/* How text becomes a key. A column has one rule, which stores record by these numbers. */
enum key_rule {
    KEYS_LEGACY,   /* as in farout 0.1, for its stores and checkpoints */
    KEYS_BY_VALUE, /* 1.10 and 1.1 are one number */
    KEYS_BY_TEXT,  /* for a column that is declared as text, in which they differ */
    KEYS_BY_CODE   /* by value, except that 007 is not 7; only for groups, so in no store */
};

double farout_key_of_text(struct text text, enum key_rule rule, bool decimal_comma);

/* Writes the key of number i to out[i * step]. */
void farout_keys_of_numbers(struct numbers numbers, size_t count, enum key_rule rule, double *out,
                            size_t step);

#endif
