/* The narrowest type that holds a column whose files, or whose cells, are of several types. */
#ifndef FAROUT_FORMATS_TYPE_SET_H
#define FAROUT_FORMATS_TYPE_SET_H

#include "formats/values.h"

#include <math.h>

/* From here on, float64 does not hold every whole number. */
#define LARGEST_EXACT ((int64_t)1 << 53)

/* A set has the bit 1 << type for each type that was seen, and these. */
enum {
    SEEN_NEGATIVE = 1 << (VALUE_OTHER + 1),
    SEEN_HUGE_INTEGER = SEEN_NEGATIVE << 1 /* one that float64 may round */
};

/* The set of one number. */
static inline unsigned type_set_of(enum value_type type, double value)
{
    return 1U << type | (value < 0 ? SEEN_NEGATIVE : 0) |
           (type < VALUE_FLOAT16 && fabs(value) >= LARGEST_EXACT ? SEEN_HUGE_INTEGER : 0);
}

/* Text if no type of number loses nothing, and float64 for the empty set. */
enum value_type farout_type_holding(unsigned set);

/* The type that a cell of delimited text needs, if it reads as the number `value`. Digits stay text
 * if they are a code such as 007, or no integer holds them. */
enum value_type farout_type_of_text(struct text text, double value);

#endif
