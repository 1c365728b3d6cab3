/* The rows of a table whose columns have two values each, as one bit a column. All of this is
 * judged from a sample, and only speed depends on it. */
#ifndef FAROUT_DEVICE_CPU_SCREEN_BIT_CODES_H
#define FAROUT_DEVICE_CPU_SCREEN_BIT_CODES_H

#include "device/cpu/cpu.h"

enum { CODE_BITS = 64 };

struct bit_coding {
    size_t columns;
    double zeros[CODE_BITS];     /* the value for which a column's bit is 0 */
    double agreement[CODE_BITS]; /* the chance that two rows have the same bit */
    double least_gap;            /* between a column's two values */
};

/* Returns false if the block has too many columns, or a column with three values. */
bool farout_cpu_find_coding(const struct grouping *block, struct bit_coding *coding);

uint64_t farout_cpu_code_of(const struct bit_coding *coding, const struct grouping *block,
                            size_t place);

/* The fewest bits in which two codes differ if their rows are surely beyond `radius`; or, without
 * `with_ties`, at it. */
uint32_t farout_cpu_bits_beyond(const struct bit_coding *coding, struct metric metric,
                                double radius, bool with_ties);

/* Random columns, in all of which about `share` of the pairs of rows agree. Returns 0 if that takes
 * so many columns that every choice would be much the same. */
uint64_t farout_cpu_choose_mask(const struct bit_coding *coding, double share, uint64_t seed);

#endif
