/* The kernels in portable C, for any processor. It also defines what each operation means. */
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define KERNELS farout_kernels_scalar
#define DENSE_KERNELS farout_dense_scalar
#define KERNELS_NAME "scalar"
#define LANES 4

typedef float vfloat __attribute__((vector_size(4 * LANES)));
typedef int32_t vint __attribute__((vector_size(4 * LANES)));

/* Fused or not: the filters allow for either. */
static inline vfloat multiply_add(vfloat a, vfloat b, vfloat c)
{
    return a * b + c;
}

static inline vfloat minimum(vfloat a, vfloat b)
{
    vint less = a < b;
    return (vfloat)((less & (vint)a) | (~less & (vint)b));
}

static inline vfloat maximum(vfloat a, vfloat b)
{
    return -minimum(-a, -b);
}

static inline vfloat square_root(vfloat a)
{
    return (vfloat){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])};
}

static inline float sum_of_lanes(vfloat a)
{
    return (a[0] + a[1]) + (a[2] + a[3]);
}

static inline float least_of_lanes(vfloat a)
{
    a = minimum(a, (vfloat){a[2], a[3], a[0], a[1]});
    return a[0] < a[1] ? a[0] : a[1];
}

/* A bit for each lane in which a >= b. */
static inline uint32_t lanes_at_least(vfloat a, vfloat b)
{
    vint bits = (a >= b) & (vint){1, 2, 4, 8};
    return (uint32_t)(bits[0] | bits[1] | bits[2] | bits[3]);
}

/* Each lane of `a` and `b` holds two 16-bit numbers; adds their two products to `sum`. */
static inline vint add_pair_products(vint sum, vint a, vint b)
{
    typedef uint32_t vbits __attribute__((vector_size(sizeof(vint))));
    vint low_a = (vint)((vbits)a << 16) >> 16, low_b = (vint)((vbits)b << 16) >> 16;
    return sum + (vint)((vbits)low_a * (vbits)low_b + (vbits)(a >> 16) * (vbits)(b >> 16));
}

/* (values - origin) * scale in float64 for the first `count` lanes, and 0 for the rest. */
static inline vfloat double_offsets(const double *values, const double *origin, double scale,
                                    size_t count)
{
    vfloat offsets = {0};
    for (size_t lane = 0; lane < count; lane++)
        offsets[lane] = (float)((values[lane] - origin[lane]) * scale);
    return offsets;
}

static inline vfloat float_offsets(const float *values, const double *origin, double scale,
                                   size_t count)
{
    double wide[LANES];
    for (size_t lane = 0; lane < count; lane++)
        wide[lane] = values[lane];
    return double_offsets(wide, origin, scale, count);
}

/* Stores the lanes as the nearest 16-bit integers. */
static inline void store_rounded(int32_t *pairs, vfloat a)
{
    int16_t rounded[LANES];
    for (size_t lane = 0; lane < LANES; lane++)
        rounded[lane] = (int16_t)lrintf(a[lane]);
    memcpy(pairs, rounded, sizeof rounded);
}

/* Stores the lanes of `low` and then of `high`, which all fit in 16 bits. */
static inline void store_narrowed(uint16_t *out, vint low, vint high)
{
    for (size_t lane = 0; lane < LANES; lane++) {
        out[lane] = (uint16_t)low[lane];
        out[LANES + lane] = (uint16_t)high[lane];
    }
}

#include "device/cpu/kernels_body.h"
