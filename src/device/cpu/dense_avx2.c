/* The dense kernels for AVX2 with FMA. dense_scalar.c defines each operation. */
#include <immintrin.h>
#include <stdint.h>

#define KERNELS farout_dense_avx2
#define LANES 4
#define LEFT_ROWS 3
#define PRODUCT_ROWS 4

typedef double vdouble __attribute__((vector_size(8 * LANES)));
typedef int64_t vlong __attribute__((vector_size(8 * LANES)));

#define multiply_add _mm256_fmadd_pd
#define maximum _mm256_max_pd
#define square_root _mm256_sqrt_pd

#include "device/cpu/dense_body.h"
