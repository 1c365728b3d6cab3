/* The dense kernels for AVX-512. dense_scalar.c defines each operation. */
#include <immintrin.h>
#include <stdint.h>

#define KERNELS farout_dense_avx512
#define LANES 8
#define LEFT_ROWS 8
#define PRODUCT_ROWS 8

typedef double vdouble __attribute__((vector_size(8 * LANES)));
typedef int64_t vlong __attribute__((vector_size(8 * LANES)));

#define multiply_add _mm512_fmadd_pd
#define maximum _mm512_max_pd
#define square_root _mm512_sqrt_pd

#include "device/cpu/dense_body.h"
