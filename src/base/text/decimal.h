/* Numbers as decimal text, whatever the locale. Each returns the length, and terminates `text`. */
#ifndef FAROUT_BASE_TEXT_DECIMAL_H
#define FAROUT_BASE_TEXT_DECIMAL_H

#include <stddef.h>
#include <stdint.h>

enum { DECIMAL_SIZE = 32 };

size_t farout_decimal_integer(int64_t value, char text[DECIMAL_SIZE]);

/* The fewest digits that read back as `value`: "7", "0.85", "1e-07", "1.5e+30", "inf", "nan". */
size_t farout_decimal_real(double value, char text[DECIMAL_SIZE]);

#endif
