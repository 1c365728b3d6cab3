/* The kernels for AVX-512 with VNNI. kernels_scalar.c defines each operation. */
#include <immintrin.h>
#include <stddef.h>
#include <stdint.h>

#define KERNELS farout_kernels_avx512
#define DENSE_KERNELS farout_dense_avx512
#define KERNELS_NAME "avx512"
#define LANES 16

typedef float vfloat __attribute__((vector_size(4 * LANES)));
typedef int32_t vint __attribute__((vector_size(4 * LANES)));

#define multiply_add _mm512_fmadd_ps
#define minimum _mm512_min_ps
#define maximum _mm512_max_ps
#define square_root _mm512_sqrt_ps
#define sum_of_lanes _mm512_reduce_add_ps
#define least_of_lanes _mm512_reduce_min_ps

static inline uint32_t lanes_at_least(vfloat a, vfloat b)
{
    return _mm512_cmp_ps_mask(a, b, _CMP_GE_OQ);
}

static inline vint add_pair_products(vint sum, vint a, vint b)
{
    /* Given the intrinsic, GCC copies each accumulator to another register and back. */
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

static inline vfloat narrowed_offsets(__m512d low, __m512d high, const double *origin, double scale,
                                      unsigned lanes)
{
    low = (low - _mm512_maskz_loadu_pd((__mmask8)lanes, origin)) * scale;
    high = (high - _mm512_maskz_loadu_pd((__mmask8)(lanes >> 8), origin + 8)) * scale;
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(low)), _mm512_cvtpd_ps(high),
                              1);
}

static inline vfloat double_offsets(const double *values, const double *origin, double scale,
                                    size_t count)
{
    unsigned lanes = (1U << count) - 1;
    return narrowed_offsets(_mm512_maskz_loadu_pd((__mmask8)lanes, values),
                            _mm512_maskz_loadu_pd((__mmask8)(lanes >> 8), values + 8), origin,
                            scale, lanes);
}

static inline vfloat float_offsets(const float *values, const double *origin, double scale,
                                   size_t count)
{
    unsigned lanes = (1U << count) - 1;
    __m512 narrow = _mm512_maskz_loadu_ps((__mmask16)lanes, values);
    return narrowed_offsets(_mm512_cvtps_pd(_mm512_castps512_ps256(narrow)),
                            _mm512_cvtps_pd(_mm512_extractf32x8_ps(narrow, 1)), origin, scale,
                            lanes);
}

static inline void store_rounded(int32_t *pairs, vfloat a)
{
    _mm256_storeu_si256((__m256i *)pairs, _mm512_cvtepi32_epi16(_mm512_cvtps_epi32(a)));
}

static inline void store_narrowed(uint16_t *out, vint low, vint high)
{
    _mm256_storeu_si256((__m256i *)out, _mm512_cvtepi32_epi16((__m512i)low));
    _mm256_storeu_si256((__m256i *)(out + LANES), _mm512_cvtepi32_epi16((__m512i)high));
}

#include "device/cpu/kernels_body.h"
