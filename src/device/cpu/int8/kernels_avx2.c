/* The int8 kernels for AVX2. Its one byte-wise multiplication would saturate, so the even and the
 * odd codes are each widened to 16 bits. */
#include "device/cpu/int8/kernels_body.h"

#include <immintrin.h>

enum {
    GROUP = 4,   /* queries whose sums with one strip stay in registers */
    CHUNK = 1024 /* columns that are widened at once */
};

/* Of every four codes of a query, the first and third, and the second and fourth. */
struct widened {
    _Alignas(32) int32_t even[CHUNK / 4], odd[CHUNK / 4];
};

static void widen(const int8_t *codes, size_t columns, struct widened *to)
{
    for (size_t i = 0; i < columns / 32; i++) {
        __m256i bytes = ((const __m256i *)codes)[i];
        ((__m256i *)to->even)[i] = _mm256_srai_epi16(_mm256_slli_epi16(bytes, 8), 8);
        ((__m256i *)to->odd)[i] = _mm256_srai_epi16(bytes, 8);
    }
}

/* With the intrinsics, GCC reorders the additions and runs out of registers. */
static inline __m256i add_products(__m256i sums, __m256i a, __m256i b)
{
    __m256i products = _mm256_madd_epi16(a, b);
    __asm__("vpaddd %1, %0, %0" : "+x"(sums) : "x"(products));
    return sums;
}

static void multiply_strip(const struct widened *queries, const __m256i *codes, size_t columns,
                           int32_t (*totals)[PANEL_ROWS], size_t row)
{
    const __m256i low_bytes = _mm256_set1_epi16(0xff);
    __m256i sums[GROUP][2];
#pragma GCC unroll 8
    for (size_t i = 0; i < 2 * (size_t)GROUP; i++)
        sums[i / 2][i % 2] = ((__m256i *)&totals[i / 2][row])[i % 2];
    for (size_t j = 0; j < columns / 4; j++, codes += 2) {
#pragma GCC unroll 2
        for (int odd = 0; odd < 2; odd++) {
            __m256i left =
                odd ? _mm256_srli_epi16(codes[0], 8) : _mm256_and_si256(codes[0], low_bytes);
            __m256i right =
                odd ? _mm256_srli_epi16(codes[1], 8) : _mm256_and_si256(codes[1], low_bytes);
#pragma GCC unroll 4
            for (size_t q = 0; q < GROUP; q++) {
                __m256i query = _mm256_set1_epi32(odd ? queries[q].odd[j] : queries[q].even[j]);
                sums[q][0] = add_products(sums[q][0], left, query);
                sums[q][1] = add_products(sums[q][1], right, query);
            }
        }
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < 2 * (size_t)GROUP; i++)
        ((__m256i *)&totals[i / 2][row])[i % 2] = sums[i / 2][i % 2];
}

static void multiply(struct int8_tile *tile, const uint8_t *panel)
{
    size_t depth = tile->depth;
    for (size_t first = 0; first < tile->count; first += GROUP) {
        memset(tile->sums[first], 0, GROUP * sizeof *tile->sums);
        for (size_t column = 0; column < depth; column += CHUNK) {
            struct widened queries[GROUP];
            size_t columns = min_size(CHUNK, depth - column);
            for (size_t q = 0; q < GROUP; q++)
                widen(tile->codes + (first + q) * depth + column, columns, &queries[q]);
            for (size_t row = 0; row < PANEL_ROWS; row += STRIP_ROWS)
                multiply_strip(queries,
                               (const __m256i *)(panel + row * depth + column * STRIP_ROWS),
                               columns, tile->sums + first, row);
        }
    }
}

static void compare(struct int8_tile *tile, const struct panel *panel)
{
    for (size_t q = 0; q < tile->count; q++) {
        __m256 step = _mm256_set1_ps(tile->step[q]), term = _mm256_set1_ps(tile->term[q]);
        __m256 own = _mm256_set1_ps(tile->limit[q]);
        __m256i bias = _mm256_set1_epi32(tile->bias[q]);
        uint64_t hits = 0;
        for (size_t row = 0; row < PANEL_ROWS; row += 8) {
            __m256 dots =
                _mm256_cvtepi32_ps(_mm256_sub_epi32(*(__m256i *)&tile->sums[q][row], bias));
            __m256 gaps = _mm256_fnmadd_ps(step, dots * _mm256_loadu_ps(panel->steps + row),
                                           term + _mm256_loadu_ps(panel->terms + row));
            __m256 limits =
                panel->limits ? _mm256_max_ps(own, _mm256_loadu_ps(panel->limits + row)) : own;
            hits |= (uint64_t)_mm256_movemask_ps(_mm256_cmp_ps(gaps, limits, _CMP_LE_OQ)) << row;
        }
        tile->hits[q] = hits;
    }
}

const struct int8_kernels farout_int8_avx2 = {
    "avx2", MOST_TILE_QUERIES, 256 * KIB, .multiply = multiply, .compare = compare, SHARED_KERNELS};
