/* The kernels for AVX2 with FMA. kernels_scalar.c defines each operation. */
#include <immintrin.h>
#include <stddef.h>
#include <stdint.h>

#define KERNELS farout_kernels_avx2
#define DENSE_KERNELS farout_dense_avx2
#define KERNELS_NAME "avx2"
#define LANES 8

typedef float vfloat __attribute__((vector_size(4 * LANES)));
typedef int32_t vint __attribute__((vector_size(4 * LANES)));

#define multiply_add _mm256_fmadd_ps
#define minimum _mm256_min_ps
#define maximum _mm256_max_ps
#define square_root _mm256_sqrt_ps

static inline float sum_of_lanes(vfloat a)
{
    __m128 half = _mm256_castps256_ps128(a) + _mm256_extractf128_ps(a, 1);
    half += _mm_movehl_ps(half, half);
    return half[0] + half[1];
}

static inline float least_of_lanes(vfloat a)
{
    __m128 half = _mm_min_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
    half = _mm_min_ps(half, _mm_movehl_ps(half, half));
    return _mm_min_ss(half, _mm_movehdup_ps(half))[0];
}

static inline uint32_t lanes_at_least(vfloat a, vfloat b)
{
    return (uint32_t)_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_GE_OQ));
}

static inline vint add_pair_products(vint sum, vint a, vint b)
{
    sum += (vint)_mm256_madd_epi16((__m256i)a, (__m256i)b);
    __asm__("" : "+x"(sum)); /* or GCC does a tile's products first, and spills them */
    return sum;
}

/* A mask of the first `count` 32-bit lanes, for count from -LANES to 2 * LANES. */
static inline __m256i first_lanes(int count)
{
    return (__m256i)((vint){0, 1, 2, 3, 4, 5, 6, 7} < count);
}

/* The first `count` of four values. A masked load is slow, so a full vector avoids it. */
static inline __m256d load_doubles(const double *values, int count)
{
    if (__builtin_constant_p(count) && count >= 4)
        return _mm256_loadu_pd(values);
    return _mm256_maskload_pd(values, first_lanes(2 * count));
}

static inline __m256d load_floats(const float *values, int count)
{
    if (__builtin_constant_p(count) && count >= 4)
        return _mm256_cvtps_pd(_mm_loadu_ps(values));
    return _mm256_cvtps_pd(_mm_maskload_ps(values, _mm256_castsi256_si128(first_lanes(count))));
}

static inline vfloat narrowed_offsets(__m256d low, __m256d high, const double *origin, double scale,
                                      int count)
{
    low = (low - load_doubles(origin, count)) * scale;
    high = (high - load_doubles(origin + 4, count - 4)) * scale;
    return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
}

static inline vfloat double_offsets(const double *values, const double *origin, double scale,
                                    size_t count)
{
    int lanes = (int)count;
    return narrowed_offsets(load_doubles(values, lanes), load_doubles(values + 4, lanes - 4),
                            origin, scale, lanes);
}

static inline vfloat float_offsets(const float *values, const double *origin, double scale,
                                   size_t count)
{
    int lanes = (int)count;
    return narrowed_offsets(load_floats(values, lanes), load_floats(values + 4, lanes - 4), origin,
                            scale, lanes);
}

static inline void store_rounded(int32_t *pairs, vfloat a)
{
    __m256i wide = _mm256_cvtps_epi32(a);
    _mm_storeu_si128((__m128i *)pairs, _mm_packs_epi32(_mm256_castsi256_si128(wide),
                                                       _mm256_extracti128_si256(wide, 1)));
}

static inline void store_narrowed(uint16_t *out, vint low, vint high)
{
    __m256i interleaved = _mm256_packus_epi32((__m256i)low, (__m256i)high);
    _mm256_storeu_si256((__m256i *)out, _mm256_permute4x64_epi64(interleaved, 0xd8));
}

#include "device/cpu/kernels_body.h"
