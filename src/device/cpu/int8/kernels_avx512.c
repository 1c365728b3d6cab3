/* The int8 kernels for AVX-512: they multiply with VNNI, or on Intel's matrix unit, AMX. */
#define VECTOR_BYTES 64
#define MOST_CODE 127
#include "device/cpu/int8/kernels_body.h"

#include <immintrin.h>

enum { STRIPS = PANEL_ROWS / STRIP_ROWS };

static void compare(struct int8_tile *tile, const struct panel *panel)
{
    __m512 steps[STRIPS], terms[STRIPS], limits[STRIPS];
#pragma GCC unroll 4
    for (size_t s = 0; s < STRIPS; s++) {
        steps[s] = _mm512_loadu_ps(panel->steps + s * STRIP_ROWS);
        terms[s] = _mm512_loadu_ps(panel->terms + s * STRIP_ROWS);
        limits[s] = panel->limits ? _mm512_loadu_ps(panel->limits + s * STRIP_ROWS)
                                  : _mm512_set1_ps(-INFINITY);
    }
    for (size_t q = 0; q < tile->count; q++) {
        __m512 step = _mm512_set1_ps(tile->step[q]), term = _mm512_set1_ps(tile->term[q]);
        __m512 own = _mm512_set1_ps(tile->limit[q]);
        __m512i bias = _mm512_set1_epi32(tile->bias[q]);
        uint64_t hits = 0;
#pragma GCC unroll 4
        for (size_t s = 0; s < STRIPS; s++) {
            __m512 dots = _mm512_cvtepi32_ps(_mm512_sub_epi32(((__m512i *)tile->sums[q])[s], bias));
            __m512 gaps = _mm512_fnmadd_ps(step, dots * steps[s], term + terms[s]);
            __mmask16 passed = _mm512_cmp_ps_mask(gaps, _mm512_max_ps(own, limits[s]), _CMP_LE_OQ);
            hits |= (uint64_t)passed << s * STRIP_ROWS;
        }
        tile->hits[q] = hits;
    }
}

/* ---- VNNI ---- */

static int32_t dot(const int8_t *a, const int8_t *b, size_t depth)
{
    const __m512i bias = _mm512_set1_epi8((char)CODE_BIAS);
    __m512i biased = _mm512_setzero_si512(), excess = biased;
    for (size_t j = 0; j < depth; j += DEPTH_STEP) {
        __m512i codes = _mm512_loadu_si512(a + j);
        biased = _mm512_dpbusd_epi32(biased, _mm512_loadu_si512(b + j) ^ bias, codes);
        excess = _mm512_dpbusd_epi32(excess, bias, codes);
    }
    return _mm512_reduce_add_epi32(_mm512_sub_epi32(biased, excess));
}

enum { GROUP = 6 }; /* queries whose sums stay in registers */

static inline __attribute__((always_inline)) void
multiply_group(struct int8_tile *tile, size_t first, size_t count, const uint8_t *panel)
{
    size_t depth = tile->depth;
    const int8_t *queries = tile->codes + first * depth;
    __m512i sums[GROUP][STRIPS], rows[STRIPS];
#pragma GCC unroll 24
    for (size_t i = 0; i < count * STRIPS; i++)
        sums[i / STRIPS][i % STRIPS] = _mm512_setzero_si512();
    for (size_t j = 0; j < depth; j += 4) {
#pragma GCC unroll 4
        for (size_t s = 0; s < STRIPS; s++)
            rows[s] = _mm512_load_si512(panel + (s * depth + j) * STRIP_ROWS);
#pragma GCC unroll 6
        for (size_t q = 0; q < count; q++) {
            __m512i query = _mm512_broadcastd_epi32(_mm_loadu_si32(queries + q * depth + j));
            /* With the intrinsic, GCC copies every sum from register to register. */
#pragma GCC unroll 4
            for (size_t s = 0; s < STRIPS; s++)
                __asm__("vpdpbusd %2, %1, %0" : "+v"(sums[q][s]) : "v"(rows[s]), "v"(query));
        }
    }
#pragma GCC unroll 24
    for (size_t i = 0; i < count * STRIPS; i++)
        ((__m512i *)tile->sums[first + i / STRIPS])[i % STRIPS] = sums[i / STRIPS][i % STRIPS];
}

static void multiply_vnni(struct int8_tile *tile, const uint8_t *panel)
{
    size_t first = 0;
    for (; first + GROUP - 1 <= tile->count; first += GROUP)
        multiply_group(tile, first, GROUP, panel);
    for (; first < tile->count; first += 2)
        multiply_group(tile, first, 2, panel);
}

const struct int8_kernels farout_int8_avx512 = {"avx512",
                                                4 * (size_t)GROUP,
                                                512 * KIB,
                                                .lone_pair_cost = 6000,
                                                .multiply = multiply_vnni,
                                                .dot = dot,
                                                .compare = compare,
                                                SHARED_KERNELS};

/* ---- AMX. Registers 0 to 3 hold sums, 4 and 5 hold 16 queries each, and 6 and 7 a strip. ---- */

#define AMX __attribute__((target("amx-tile,amx-int8")))

AMX static void start_amx(void)
{
    static const struct {
        uint8_t palette, reserved[15];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } shapes = {1, {0}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
    _tile_loadconfig(&shapes);
}

AMX static void stop_amx(void)
{
    _tile_release();
}

/* The queries stay in the first-level cache, and the panel streams past them. */
AMX static void multiply_amx(struct int8_tile *tile, const uint8_t *panel)
{
    size_t depth = tile->depth;
    bool both = tile->count > 16;
    __asm__ volatile("" ::: "memory"); /* GCC does not know that the loads below read memory */
    for (size_t row = 0; row < PANEL_ROWS; row += 2 * (size_t)STRIP_ROWS) {
        _tile_zero(0);
        _tile_zero(1);
        _tile_zero(2);
        _tile_zero(3);
        for (size_t j = 0; j < depth; j += DEPTH_STEP) {
            const uint8_t *codes = panel + row * depth + j * STRIP_ROWS;
            _tile_loadd(4, tile->codes + j, depth);
            _tile_stream_loadd(6, codes, DEPTH_STEP);
            _tile_dpbsud(0, 4, 6);
            _tile_stream_loadd(7, codes + STRIP_ROWS * depth, DEPTH_STEP);
            _tile_dpbsud(1, 4, 7);
            if (both) {
                _tile_loadd(5, tile->codes + 16 * depth + j, depth);
                _tile_dpbsud(2, 5, 6);
                _tile_dpbsud(3, 5, 7);
            }
        }
        _tile_stored(0, &tile->sums[0][row], sizeof *tile->sums);
        _tile_stored(1, &tile->sums[0][row + STRIP_ROWS], sizeof *tile->sums);
        if (both) {
            _tile_stored(2, &tile->sums[16][row], sizeof *tile->sums);
            _tile_stored(3, &tile->sums[16][row + STRIP_ROWS], sizeof *tile->sums);
        }
    }
}

const struct int8_kernels farout_int8_amx = {"amx",
                                             MOST_TILE_QUERIES,
                                             MIB,
                                             .lone_pair_cost = 30000,
                                             .start = start_amx,
                                             .stop = stop_amx,
                                             .multiply = multiply_amx,
                                             .dot = dot,
                                             .compare = compare,
                                             SHARED_KERNELS};
