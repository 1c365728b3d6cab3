/* The types in which files hold values, and their conversion to float64 and to text. */
#ifndef FAROUT_FORMATS_VALUES_H
#define FAROUT_FORMATS_VALUES_H

#include "base/numbers.h"
#include "base/text/text.h"

enum value_type {
    VALUE_BOOL, /* one byte; anything but 0 is true */
    VALUE_INT8,
    VALUE_UINT8,
    VALUE_INT16,
    VALUE_UINT16,
    VALUE_INT32,
    VALUE_UINT32,
    VALUE_INT64,
    VALUE_UINT64,
    VALUE_FLOAT16,
    VALUE_FLOAT32,
    VALUE_FLOAT64,
    VALUE_TEXT, /* also dates and whatever else has a text but is not a measurement */
    VALUE_OTHER /* has neither a number nor a text, such as a list of varying length */
};

/* Numbers of one type at a fixed distance from each other. They need not be aligned. */
struct numbers {
    const void *first;
    size_t stride; /* in bytes */
    enum value_type type;
    bool swapped; /* in the opposite byte order to this machine's */
};

static inline struct numbers numbers_from(struct numbers numbers, size_t index)
{
    numbers.first = (const char *)numbers.first + index * numbers.stride;
    return numbers;
}

static inline bool is_numeric(enum value_type type)
{
    return type < VALUE_TEXT;
}

size_t farout_value_size(enum value_type type);
const char *farout_value_type_name(enum value_type type);
/* As NumPy writes a numeric type, without its byte order: "f8". */
const char *farout_value_type_code(enum value_type type);
/* Reads such a code, with or without a byte order. Any other gives false and VALUE_OTHER. */
bool farout_value_type_parse(struct text code, enum value_type *type, bool *swapped);
/* Whether float32 holds every value of the type. */
bool farout_value_fits_float(enum value_type type);

/* Writes number i to out[i * step]. */
void farout_numbers_widen(struct numbers numbers, size_t count, double *out, size_t step);
void farout_numbers_narrow(struct numbers numbers, size_t count, float *out, size_t step);

enum { NUMBER_TEXT_SIZE = 32 };

/* Writes the shortest text that reads back to number `index`, with a NUL, and returns its length.
 * Integers keep every digit, and NaN gives the empty text. */
size_t farout_numbers_format(struct numbers numbers, size_t index, char out[NUMBER_TEXT_SIZE]);

#endif
