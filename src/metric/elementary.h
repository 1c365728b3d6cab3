/* The few transcendental functions that decide output. They use only operations that IEEE 754
 * rounds correctly, so every host and GPU gives the same bits, which their own libraries do not.
 * Each is good to a few units in the last place. */
#ifndef FAROUT_METRIC_ELEMENTARY_H
#define FAROUT_METRIC_ELEMENTARY_H

#include "base/numbers.h"

#include <math.h>

/* x - x³/3 + x⁵/5 ... for a `sign` of -1, and atanh x for +1; |x| must be at most 0.2. */
FAROUT_INLINE double odd_series(double x, double sign)
{
    double square = sign * x * x, sum = 0;
    for (int power = 25; power > 1; power -= 2)
        sum = (sum + 1.0 / power) * square;
    return x + x * sum;
}

/* The angle of (x, y), neither of which is negative. */
FAROUT_INLINE double portable_atan2(double y, double x)
{
    if (y == 0)
        return 0;
    double tangent = y <= x ? y / x : x / y;
    for (int halving = 0; halving < 2; halving++)
        tangent /= 1 + sqrt(1 + tangent * tangent);
    double angle = 4 * odd_series(tangent, -1);
    return y <= x ? angle : M_PI_2 - angle;
}

/* base^exponent, for a finite base that is not negative, a positive exponent, and a result that
 * does not overflow. */
FAROUT_INLINE double portable_power(double base, double exponent)
{
    if (base == 0)
        return 0;
    if (exponent <= 64 && exponent == floor(exponent)) {
        double power = 1;
        for (int bits = (int)exponent; bits; bits /= 2, base *= base)
            power *= bits % 2 ? base : 1;
        return power;
    }
    int octave;
    double fraction = frexp(base, &octave);
    if (fraction < M_SQRT1_2) {
        fraction *= 2;
        octave--;
    }
    double logarithm =
        exponent * (octave + 2 * M_LOG2E * odd_series((fraction - 1) / (fraction + 1), 1));
    if (logarithm < -1100)
        return 0;
    double whole = floor(logarithm + 0.5), rest = (logarithm - whole) * M_LN2, sum = 1;
    for (int term = 14; term > 0; term--)
        sum = 1 + sum * rest * (1.0 / term);
    return ldexp(sum, (int)whole);
}

#endif
