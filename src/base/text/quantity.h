/* Reads the values of options, whatever the locale. Each is false unless all of `text` is one. */
#ifndef FAROUT_BASE_TEXT_QUANTITY_H
#define FAROUT_BASE_TEXT_QUANTITY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A finite decimal number: "-0.5", "1e-3". */
bool farout_quantity_real(const char *text, double *value);

/* A whole number from 0: "30", "1e6", "2.5e3". */
bool farout_quantity_count(const char *text, int64_t *value);

/* Bytes, with an optional K, M, G or T that counts in 1,024s: "4096", "256M", "1.5GiB", "2gb". */
bool farout_quantity_size(const char *text, size_t *value);

#endif
