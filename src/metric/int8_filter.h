/* The error bounds of the int8 filter, on the host and in CUDA kernels.
 *
 * A row's point is its offset from one centre, times a power of two; all lengths here are in those
 * units. The point x is stored as whole multiples of its own step, at most 127 either way. They
 * make the rounded point x', and the row keeps a bound e on the length of x - x'. Two rounded
 * points have an exact integer dot product, which gives their squared distance A. By the triangle
 * inequality the true distance is within E = e(q) + e(x) of the root of A: that is int8_interval.
 *
 * A tile cannot afford a root. For any s > 0, 2 r E <= s r² + E² / s, and E² <= 2 e(q)² + 2 e(x)².
 * So with W = 2 (1 + 1 / s),
 *
 *     a pair within r             has  A - W (e(q)² + e(x)²) <= (1 + s) r²,
 *     a pair is nearer than r     if   A + W (e(q)² + e(x)²) <= (1 - s) r².
 *
 * Half the left side is a pair's "gap", term(q) + term(x) - q'·x', and half the right side is the
 * "limit" of r. Both tests are symmetric in q and x, and cost least where E is about s r. */
#ifndef FAROUT_METRIC_INT8_FILTER_H
#define FAROUT_METRIC_INT8_FILTER_H

#include "metric/chord.h"

/* With no more, every integer sum here fits in 32 bits. */
enum { INT8_MOST_COLUMNS = 16384 };

#define INT8_SLACK 0x1p-6       /* s */
#define INT8_ROUNDING 0x1p-20   /* covers the float32 roundings of a gap, and those of the metric */
#define INT8_ERROR_UNITS 256.0F /* a component's error is counted in these parts of a step */

/* How rows become points. The centre of a float32 table is float32 too, and so is `scale`. */
struct int8_frame {
    const double *centre;
    double scale;
};

/* What a row has beside its codes. */
struct int8_row {
    float step;
    float error;    /* e; infinite if the point is out of range, and then its codes are 0 */
    int32_t square; /* the sum of the squares of the codes */
    int32_t sum;    /* and of the codes */
};

/* The step of a point with that largest magnitude, or 0 if it is too large or NaN. The range keeps
 * the products of steps from overflow and underflow. */
FAROUT_INLINE float int8_step(float largest, float most_code)
{
    return !(largest <= 0x1p40F) ? 0 : largest < 0x1p-45F ? 0x1p-50F : largest / most_code;
}

/* Rounds a component that is given in steps. `*error` bounds the distance of the code from the true
 * component, which the roundings on the way to `steps` have moved by under 2^-14. */
FAROUT_INLINE int32_t int8_code(float steps, int32_t *error)
{
    float nearest = (steps + 0x1.8p23F) - 0x1.8p23F;
    *error = (int32_t)(fabsf(steps - nearest) * INT8_ERROR_UNITS + 1.125F);
    return (int32_t)nearest;
}

FAROUT_INLINE struct int8_row int8_row_of(float step, int32_t error_square, int32_t square,
                                          int32_t sum)
{
    double error = step * sqrt((double)error_square) / INT8_ERROR_UNITS * (1 + INT8_ROUNDING);
    struct int8_row row = {step, step > 0 ? (float)error : INFINITY, square, sum};
    return row;
}

/* The error of a row that encodes a point's projection on `axes` axes, which lengthen no vector.
 * Each of its float32 sums is off by at most (columns + 4) 2^-24 of the whole point's length. */
FAROUT_INLINE float int8_projected_error(struct int8_row projected, struct int8_row whole,
                                         size_t columns, size_t axes)
{
    double length = whole.step * sqrt((double)whole.square) + whole.error;
    double sums = ((double)columns + 4) * 0x1p-24 * sqrt((double)axes) * length;
    return (float)((projected.error + sums) * (1 + 0x1p-10));
}

/* The test for pairs that may be within a distance, or for those that surely are. */
enum int8_test { INT8_MAYBE = -1, INT8_SURELY = 1 };

FAROUT_INLINE float int8_term(struct int8_row row, enum int8_test test)
{
    double square = (double)row.step * row.step * row.square;
    double margin = 2 * (1 + 1 / INT8_SLACK) * row.error * row.error + 2 * INT8_ROUNDING * square;
    return (float)((square + test * margin) / 2);
}

/* A pair passes if its gap is at most this. No gap of INT8_SURELY is 0, or passes by overflow. */
FAROUT_INLINE float int8_limit(double distance, enum int8_test test)
{
    double limit = (1 - test * (INT8_SLACK + 4 * INT8_ROUNDING)) * distance * distance / 2;
    return (float)(test == INT8_SURELY ? min_real(limit, 0x1p100) : limit);
}

struct int8_interval {
    double lower, upper;
};

/* Where the distance of two points lies, given the dot product of their codes. */
FAROUT_INLINE struct int8_interval int8_interval_of(struct int8_row a, struct int8_row b,
                                                    int32_t dot)
{
    double square = (double)a.step * a.step * a.square + (double)b.step * b.step * b.square -
                    2 * (double)a.step * b.step * dot;
    double distance = sqrt(max_real(square, 0)), error = (double)a.error + b.error;
    /* The root is also off by up to 2^-25 of the lengths, each of which is under 2^15 errors. */
    error += INT8_ROUNDING * distance + 0x1p-10 * error;
    struct int8_interval interval = {distance - error, distance + error};
    return interval;
}

/* Distances in the job's metric as lengths between points. */
struct int8_units {
    struct chords chords;
    double scale;
};

/* A row within `distance` has a point within this length. */
FAROUT_INLINE double int8_outer(const struct int8_units *units, double distance)
{
    return distance < INFINITY ? outer_chord(&units->chords, distance) * units->scale : distance;
}

/* A row with a point strictly within this length is strictly within `distance`. */
FAROUT_INLINE double int8_inner(const struct int8_units *units, double distance)
{
    return min_real(inner_chord(&units->chords, distance) * units->scale, 0x1p60);
}

#endif
