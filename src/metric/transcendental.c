/* Each function reduces its argument to a small one, held in two parts, and sums a series. */
#include "metric/transcendental.h"

#include <float.h>
#include <math.h>
#include <stdint.h>

/* The number high + low, which has more digits than a float64. */
struct wide {
    double high, low;
};

static const struct wide LN_2 = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};

static struct wide multiply(struct wide a, struct wide b)
{
    double high = a.high * b.high;
    return (struct wide){high, fma(a.high, b.high, -high) + (a.high * b.low + a.low * b.high)};
}

/* ---- Logarithms and the exponential ---- */

/* Writes a positive x as f times 2 to the power `*octave`, with f near 1, and gives ln f. */
static struct wide log_of_fraction(double x, int *octave)
{
    double fraction = frexp(x, octave);
    if (fraction < M_SQRT1_2) {
        fraction *= 2;
        --*octave;
    }
    /* ln f = 2 (s + s³/3 + s⁵/5 ...), where s = (f - 1) / (f + 1) */
    double above = fraction - 1, below = 2 + above, below_low = (2 - below) + above;
    double s = above / below, s_low = (fma(-s, below, above) - s * below_low) / below;
    double series = 0;
    for (int power = 25; power > 1; power -= 2)
        series = (series + 1.0 / power) * (s * s);
    return (struct wide){2 * s, 2 * (s_low + s * series)};
}

/* ln x + `small`, rounded once. */
static double log_plus(double x, double small)
{
    if (!(x > 0 && x <= DBL_MAX))
        return NAN;
    int octave;
    struct wide part = log_of_fraction(x, &octave);
    struct wide whole = multiply((struct wide){octave, 0}, LN_2);
    double sum = whole.high + part.high;
    return sum + (((whole.high - sum) + part.high) + (whole.low + part.low + small));
}

double farout_log(double x)
{
    return log_plus(x, 0);
}

double farout_log1p(double x)
{
    if (fabs(x) < 0x1p-30)
        return x - x * x / 2;
    double sum = 1 + x, lost = x < 1 ? x - (sum - 1) : 1 - (sum - x);
    return log_plus(sum, lost / sum);
}

double farout_log10(double x)
{
    static const struct wide log10_2 = {0x1.34413509f79ffp-2, -0x1.9dc1da994fd21p-59};
    static const struct wide log10_e = {0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57};
    if (!(x > 0 && x <= DBL_MAX))
        return NAN;
    int octave;
    struct wide ln = log_of_fraction(x, &octave);
    double whole = octave * log10_2.high, part = ln.high * log10_e.high, sum = whole + part;
    double low = fma(octave, log10_2.high, -whole) + octave * log10_2.low +
                 fma(ln.high, log10_e.high, -part) + ln.high * log10_e.low + ln.low * log10_e.high;
    return sum + (low + ((whole - sum) + part));
}

double farout_exp(double x)
{
    if (!(fabs(x) < 750))
        return x < 0 ? 0 : x * INFINITY;
    double octave = floor(x * M_LOG2E + 0.5);
    double rest = fma(-octave, LN_2.high, x), rest_low = -octave * LN_2.low, series = 0;
    for (int term = 15; term > 2; term--)
        series = (1 + series) * rest * (1.0 / term);
    double high = 1 + rest, half_square = rest * rest / 2;
    double low = half_square + (half_square * series + ((1 - high) + rest));
    return ldexp(high + (low + rest_low * (high + low)), (int)octave);
}

/* ---- Sines and cosines ---- */

/* An angle as a number of right angles, and a rest of at most half of one, in radians. */
struct reduced {
    unsigned quadrant;
    struct wide rest;
};

/* The series of the sine or cosine from the term of this power on, divided by that term, less 1. */
static inline double alternating_tail(double square, int first_power)
{
    double sum = 0;
#pragma GCC unroll 8
    for (int power = first_power + 16; power > first_power; power -= 2)
        sum = (1 + sum) * (square * (-1.0 / (power * (power - 1))));
    return sum;
}

static double small_sine(struct wide x)
{
    double square = x.high * x.high, cubic = square * x.high / 6;
    double rest = x.low * (1 - square / 2) - cubic * alternating_tail(square, 3);
    return x.high + (rest - cubic);
}

static double small_cosine(struct wide x)
{
    struct wide square = multiply(x, x);
    double half = square.high / 2, high = 1 - half;
    return high + (((1 - high) - half) - square.low / 2 - half * alternating_tail(square.high, 2));
}

static double sine_of(struct reduced angle)
{
    double value = angle.quadrant & 1 ? small_cosine(angle.rest) : small_sine(angle.rest);
    return angle.quadrant & 2 ? -value : value;
}

static double cosine_of(struct reduced angle)
{
    angle.quadrant++;
    return sine_of(angle);
}

/* 64 bits of 2/π, of which the first has the value 2^-place. */
static uint64_t bits_of_two_over_pi(int place)
{
    static const uint64_t words[] = {
        0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
        0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
        0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
        0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
        0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
    int word = (place + 63) / 64, shift = (place + 63) % 64;
    return shift ? words[word] << shift | words[word + 1] >> (64 - shift) : words[word];
}

/* Payne and Hanek's reduction of a finite angle that is not negative. It multiplies by only 192
 * bits of 2/π: the earlier ones add whole turns, and the later ones too little to matter. */
static struct reduced reduce(double radians)
{
    static const struct wide right_angle = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54};
    if (radians <= M_PI_4)
        return (struct reduced){0, {radians, 0}};
    int exponent;
    __uint128_t digits = (uint64_t)(frexp(radians, &exponent) * 0x1p53);
    int place = exponent - DBL_MANT_DIG - 1;
    /* In right angles, with 2 bits before the point and 126 after it. */
    __uint128_t angle = (digits * bits_of_two_over_pi(place) << 64) +
                        digits * bits_of_two_over_pi(place + 64) +
                        (digits * bits_of_two_over_pi(place + 128) >> 64);
    unsigned quadrant = (unsigned)((angle + ((__uint128_t)1 << 125)) >> 126);
    __int128_t rest = (__int128_t)(angle - ((__uint128_t)quadrant << 126));
    double high = (double)rest, low = (double)(rest - (__int128_t)high);
    struct wide share = {high * 0x1p-126, low * 0x1p-126};
    return (struct reduced){quadrant, multiply(share, right_angle)};
}

double farout_sin(double radians)
{
    return isfinite(radians) ? copysign(1, radians) * sine_of(reduce(fabs(radians))) : NAN;
}

double farout_cos(double radians)
{
    return isfinite(radians) ? cosine_of(reduce(fabs(radians))) : NAN;
}

struct sine_cosine farout_sine_cosine(double degrees)
{
    static const struct wide degree = {0x1.1df46a2529d39p-6, 0x1.5c1d8becdd291p-62};
    int quadrant = (int)floor(degrees / 90 + 0.5);
    struct wide rest = {degrees - 90 * quadrant, 0};
    struct reduced angle = {(unsigned)quadrant, multiply(rest, degree)};
    return (struct sine_cosine){sine_of(angle), cosine_of(angle)};
}
