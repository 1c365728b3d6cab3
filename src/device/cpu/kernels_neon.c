/* The kernels for NEON on aarch64. kernels_scalar.c defines each operation. */
#include <arm_neon.h>
#include <stddef.h>
#include <string.h>

#define KERNELS farout_kernels_neon
#define DENSE_KERNELS farout_dense_neon
#define KERNELS_NAME "neon"
#define LANES 4

typedef float32x4_t vfloat;
typedef int32x4_t vint;

#define multiply_add(a, b, c) vfmaq_f32(c, a, b)
#define square_root vsqrtq_f32
#define sum_of_lanes vaddvq_f32
#define least_of_lanes vminvq_f32

/* These give `b` where `a` is NaN, and the kernels never have a NaN for `b`. */
#define minimum vminnmq_f32
#define maximum vmaxnmq_f32

static inline uint32_t lanes_at_least(vfloat a, vfloat b)
{
    return vaddvq_u32(vcgeq_f32(a, b) & (uint32x4_t){1, 2, 4, 8});
}

/* The compiler unpacks each lane's two numbers once for a whole row or column of the tile. */
static inline vint add_pair_products(vint sum, vint a, vint b)
{
    sum = vmlal_s16(sum, vmovn_s32(a), vmovn_s32(b));
    return vmlal_s16(sum, vshrn_n_s32(a, 16), vshrn_n_s32(b, 16));
}

static inline vfloat narrowed_offsets(float64x2x2_t values, const double *origin, double scale,
                                      size_t count)
{
    float64x2x2_t from = {0};
    memcpy(&from, origin, count * sizeof *origin);
    return vcvt_high_f32_f64(vcvt_f32_f64((values.val[0] - from.val[0]) * scale),
                             (values.val[1] - from.val[1]) * scale);
}

static inline vfloat double_offsets(const double *values, const double *origin, double scale,
                                    size_t count)
{
    float64x2x2_t wide = {0};
    memcpy(&wide, values, count * sizeof *values);
    return narrowed_offsets(wide, origin, scale, count);
}

static inline vfloat float_offsets(const float *values, const double *origin, double scale,
                                   size_t count)
{
    vfloat narrow = {0};
    memcpy(&narrow, values, count * sizeof *values);
    float64x2x2_t wide = {{vcvt_f64_f32(vget_low_f32(narrow)), vcvt_high_f64_f32(narrow)}};
    return narrowed_offsets(wide, origin, scale, count);
}

static inline void store_rounded(int32_t *pairs, vfloat a)
{
    vst1_s32(pairs, vreinterpret_s32_s16(vqmovn_s32(vcvtnq_s32_f32(a))));
}

static inline void store_narrowed(uint16_t *out, vint low, vint high)
{
    vst1q_u16(out, vuzp1q_u16(vreinterpretq_u16_s32(low), vreinterpretq_u16_s32(high)));
}

#include "device/cpu/kernels_body.h"
