/* Small arithmetic that every layer needs, on the host and in GPU kernels. */
#ifndef FAROUT_BASE_NUMBERS_H
#define FAROUT_BASE_NUMBERS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define FAROUT_INLINE static inline __host__ __device__
#else
#define FAROUT_INLINE static inline
#endif

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

FAROUT_INLINE size_t min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

FAROUT_INLINE size_t max_size(size_t a, size_t b)
{
    return a > b ? a : b;
}

#ifndef FAROUT_NO_FLOAT64
/* Unlike fmin and fmax, which must mind NaN, these are one instruction. */
FAROUT_INLINE double min_real(double a, double b)
{
    return a < b ? a : b;
}

FAROUT_INLINE double max_real(double a, double b)
{
    return a > b ? a : b;
}
#endif

FAROUT_INLINE size_t clamp_size(size_t value, size_t low, size_t high)
{
    return min_size(max_size(value, low), high);
}

FAROUT_INLINE size_t divide_up(size_t value, size_t divisor)
{
    return (value + divisor - 1) / divisor;
}

/* The size of the first of the fewest equal parts of `total`, which is not 0, that have at most
 * `most`. */
FAROUT_INLINE size_t equal_part(size_t total, size_t most)
{
    return divide_up(total, divide_up(total, most));
}

FAROUT_INLINE size_t round_up(size_t value, size_t multiple)
{
    return divide_up(value, multiple) * multiple;
}

/* A counter-based random number: the SplitMix64 output for step `counter`. */
FAROUT_INLINE uint64_t random_bits(uint64_t counter)
{
    uint64_t bits = (counter + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

/* Where part `index` starts when `total` items are cut into `parts` nearly equal parts. */
FAROUT_INLINE size_t part_start(size_t total, size_t parts, size_t index)
{
    return total / parts * index + total % parts * index / parts;
}

/* Member `index` of a sample of `count` <= `total` items: one at random from each equal part, so
 * that the members are distinct and ascending and no period in the data can line up with them. */
FAROUT_INLINE size_t sample_member(size_t total, size_t count, size_t index, uint64_t seed)
{
    size_t first = part_start(total, count, index);
    size_t length = part_start(total, count, index + 1) - first;
    return first + random_bits(random_bits(seed) + index) % length;
}

#ifndef __OPENCL_VERSION__
#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

static inline uint64_t double_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double double_from_bits(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
#endif

#endif
