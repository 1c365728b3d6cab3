/* The dense kernels in portable C, for any processor. */
#include <math.h>
#include <stdint.h>

#define KERNELS farout_dense_scalar
#define LANES 2
#define LEFT_ROWS 3
#define PRODUCT_ROWS 3

typedef double vdouble __attribute__((vector_size(8 * LANES)));
typedef int64_t vlong __attribute__((vector_size(8 * LANES)));

/* Fused or not: the tolerances allow for either. */
static inline vdouble multiply_add(vdouble a, vdouble b, vdouble c)
{
    return a * b + c;
}

/* `b` where either is NaN. */
static inline vdouble maximum(vdouble a, vdouble b)
{
    vlong greater = a > b;
    return (vdouble)((greater & (vlong)a) | (~greater & (vlong)b));
}

static inline vdouble square_root(vdouble a)
{
    return (vdouble){sqrt(a[0]), sqrt(a[1])};
}

#include "device/cpu/dense_body.h"
