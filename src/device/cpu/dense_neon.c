/* The dense kernels for NEON on aarch64. dense_scalar.c defines each operation. */
#include <arm_neon.h>

#define KERNELS farout_dense_neon
#define LANES 2
#define LEFT_ROWS 3
#define PRODUCT_ROWS 6

typedef float64x2_t vdouble;
typedef int64x2_t vlong;

#define multiply_add(a, b, c) vfmaq_f64(c, a, b)
#define square_root vsqrtq_f64

static inline vdouble maximum(vdouble a, vdouble b)
{
    return vbslq_f64(vcgtq_f64(a, b), a, b);
}

#include "device/cpu/dense_body.h"
