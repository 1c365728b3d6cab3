/* The int8 kernels for AVX2. Its one byte-wise multiplication gives sums of 16 bits, so the codes
 * have a bit less than elsewhere. Eight of their products then fit in such a sum. */
#define VECTOR_BYTES 32
#define MOST_CODE 63
#include "device/cpu/int8/kernels_body.h"

#include <immintrin.h>

enum {
    GROUP = 4,   /* queries whose sums with one strip stay in registers */
    RUN = 16,    /* columns that are added in 16 bits */
    CHUNK = 1024 /* columns whose starts are worked out at once */
};

/* What a run's two 16-bit sums start from, repeated through its 16 bytes. It cancels the rows'
 * bias, modulo 2^16. */
struct starts {
    _Alignas(32) int8_t bytes[CHUNK];
};

static void find_starts(const int8_t *codes, size_t columns, struct starts *starts)
{
    for (size_t i = 0; i < columns / 32; i++) {
        __m256i sums =
            _mm256_maddubs_epi16(_mm256_set1_epi8((char)CODE_BIAS), ((const __m256i *)codes)[i]);
        sums = _mm256_add_epi16(sums, _mm256_shuffle_epi32(sums, _MM_SHUFFLE(2, 3, 0, 1)));
        sums = _mm256_add_epi16(sums, _mm256_shuffle_epi32(sums, _MM_SHUFFLE(1, 0, 3, 2)));
        ((__m256i *)starts->bytes)[i] = _mm256_sub_epi16(_mm256_setzero_si256(), sums);
    }
}

static inline __m256i broadcast_four(const int8_t *bytes)
{
    return _mm256_broadcastd_epi32(_mm_loadu_si32(bytes));
}

/* With the intrinsics, GCC reorders the additions and runs out of registers. */
static inline __m256i add_products(__m256i sums, __m256i rows, __m256i query)
{
    __m256i products = _mm256_maddubs_epi16(rows, query);
    __asm__("vpaddw %1, %0, %0" : "+x"(sums) : "x"(products));
    return sums;
}

static inline __m256i add_pairs(__m256i totals, __m256i pairs)
{
    return _mm256_add_epi32(totals, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
}

static void multiply_strip(const int8_t *queries, size_t depth, const struct starts *starts,
                           const __m256i *codes, size_t columns, int32_t (*totals)[PANEL_ROWS],
                           size_t row)
{
    for (size_t first = 0; first < columns; first += RUN) {
        __m256i sums[GROUP][2];
#pragma GCC unroll 4
        for (size_t q = 0; q < GROUP; q++)
            sums[q][0] = sums[q][1] = broadcast_four(starts[q].bytes + first);
#pragma GCC unroll 4
        for (size_t j = 0; j < RUN; j += 4, codes += 2) {
#pragma GCC unroll 4
            for (size_t q = 0; q < GROUP; q++) {
                __m256i query = broadcast_four(queries + q * depth + first + j);
                sums[q][0] = add_products(sums[q][0], codes[0], query);
                sums[q][1] = add_products(sums[q][1], codes[1], query);
            }
        }
#pragma GCC unroll 8
        for (size_t i = 0; i < 2 * (size_t)GROUP; i++) {
            __m256i *total = (__m256i *)&totals[i / 2][row] + i % 2;
            *total = add_pairs(*total, sums[i / 2][i % 2]);
        }
    }
}

static void multiply(struct int8_tile *tile, const uint8_t *panel)
{
    size_t depth = tile->depth;
    for (size_t first = 0; first < tile->count; first += GROUP) {
        for (size_t q = first; q < first + GROUP; q++)
            for (size_t row = 0; row < PANEL_ROWS; row += 8)
                *(__m256i *)&tile->sums[q][row] = _mm256_set1_epi32(tile->bias[q]);
        for (size_t column = 0; column < depth; column += CHUNK) {
            struct starts starts[GROUP];
            const int8_t *queries = tile->codes + first * depth + column;
            size_t columns = min_size(CHUNK, depth - column);
            for (size_t q = 0; q < GROUP; q++)
                find_starts(queries + q * depth, columns, &starts[q]);
            for (size_t row = 0; row < PANEL_ROWS; row += STRIP_ROWS)
                multiply_strip(queries, depth, starts,
                               (const __m256i *)(panel + row * depth + column * STRIP_ROWS),
                               columns, tile->sums + first, row);
        }
    }
}

/* One side must be unsigned, so a's signs move to b. */
static int32_t dot(const int8_t *a, const int8_t *b, size_t depth)
{
    __m256i sums = _mm256_setzero_si256();
    for (size_t i = 0; i < depth / 32; i++) {
        __m256i x = ((const __m256i *)a)[i], y = ((const __m256i *)b)[i];
        __m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(x), _mm256_sign_epi8(y, x));
        sums = add_pairs(sums, pairs);
    }
    __m128i half = _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
    half = _mm_hadd_epi32(half, half);
    return _mm_cvtsi128_si32(_mm_hadd_epi32(half, half));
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
    "avx2",     MOST_TILE_QUERIES,  256 * KIB,     .lone_pair_cost = 2500, .multiply = multiply,
    .dot = dot, .compare = compare, SHARED_KERNELS};
