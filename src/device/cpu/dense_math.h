/* Elementary functions of vectors for dense_body.h, good to a few units in the last place. */
#include <math.h>
#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Adding it rounds to a whole number, which the lowest bits then hold. */
#define ROUNDER 0x1.8p52

typedef uint64_t vbits __attribute__((vector_size(8 * LANES)));

ALWAYS_INLINE vdouble load(const double *source)
{
    vdouble vector;
    memcpy(&vector, source, sizeof vector);
    return vector;
}

ALWAYS_INLINE void store(double *target, vdouble vector)
{
    memcpy(target, &vector, sizeof vector);
}

ALWAYS_INLINE vdouble splat(double value)
{
    return value - (vdouble){0};
}

ALWAYS_INLINE vdouble blend(vlong mask, vdouble yes, vdouble no)
{
    return (vdouble)((mask & (vlong)yes) | (~mask & (vlong)no));
}

ALWAYS_INLINE vdouble absolute(vdouble x)
{
    return (vdouble)((vlong)x & INT64_MAX);
}

/* 2^x. It is 0 from -1023 down and for NaN, and infinite from 1023.5 up. */
ALWAYS_INLINE vdouble power_of_two(vdouble x)
{
    x = -maximum(-maximum(x, splat(-1023)), splat(-1024));
    vdouble rounded = x + ROUNDER, rest = (x - (rounded - ROUNDER)) * M_LN2, sum = {0};
    double factorial = 6227020800; /* of 13 */
#pragma GCC unroll 13
    for (int term = 13; term > 0; term--) {
        sum = multiply_add(sum, rest, splat(1 / factorial));
        factorial /= term;
    }
    return multiply_add(sum, rest, splat(1)) * (vdouble)(((vbits)rounded + 1023) << 52);
}

/* log2 x, for x >= 0. It is about -1023 for all that are subnormal, and 1024 for infinity. */
ALWAYS_INLINE vdouble logarithm(vdouble x)
{
    vbits one = (vbits)splat(1), exponent = ((vbits)x + one - (vbits)splat(M_SQRT1_2)) >> 52;
    vdouble fraction = (vdouble)((vbits)x + one - (exponent << 52));
    vdouble octave = (vdouble)(exponent + (vbits)splat(ROUNDER)) - (ROUNDER + 1023);
    vdouble ratio = (fraction - 1) / (fraction + 1), square = ratio * ratio, sum = {0};
#pragma GCC unroll 10
    for (int power = 19; power > 0; power -= 2)
        sum = multiply_add(sum, square, splat(2 * M_LOG2E / power));
    return multiply_add(sum, ratio, octave);
}

/* asin x, for x in [0, 1]. Halving the angle twice leaves a series that converges quickly. */
ALWAYS_INLINE vdouble arcsine(vdouble x)
{
    vdouble cosine = square_root((1 - x) * (1 + x)), sum = {0};
    vdouble tangent = x / (1 + cosine + square_root(2 + 2 * cosine)), square = -tangent * tangent;
#pragma GCC unroll 19
    for (int power = 37; power > 0; power -= 2)
        sum = multiply_add(sum, square, splat(4.0 / power));
    return sum * tangent;
}
