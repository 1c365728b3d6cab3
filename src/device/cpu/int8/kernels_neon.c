/* The int8 kernels for Arm processors with the dot-product instructions of Armv8.2. */
#define VECTOR_BYTES 16
#define MOST_CODE 127
#include "device/cpu/int8/kernels_body.h"

#include <arm_neon.h>

enum { GROUP = 4, QUARTERS = STRIP_ROWS / 4 };

static void multiply_strip(struct int8_tile *tile, size_t first, const uint8_t *strip, size_t row)
{
    const int8_t *queries = tile->codes + first * tile->depth;
    int32x4_t sums[GROUP][QUARTERS];
#pragma GCC unroll 16
    for (size_t i = 0; i < (size_t)GROUP * QUARTERS; i++)
        sums[i / QUARTERS][i % QUARTERS] = vdupq_n_s32(tile->bias[first + i / QUARTERS]);
    for (size_t j = 0, depth = tile->depth; j < depth; j += 4) {
        int8x16_t rows[QUARTERS];
#pragma GCC unroll 4
        for (size_t i = 0; i < QUARTERS; i++)
            rows[i] = vreinterpretq_s8_u8(vld1q_u8(strip + j * STRIP_ROWS + 16 * i) ^ CODE_BIAS);
#pragma GCC unroll 4
        for (size_t q = 0; q < GROUP; q++) {
            int32_t four;
            memcpy(&four, queries + q * depth + j, sizeof four);
#pragma GCC unroll 4
            for (size_t i = 0; i < QUARTERS; i++)
                sums[q][i] =
                    vdotq_s32(sums[q][i], rows[i], vreinterpretq_s8_s32(vdupq_n_s32(four)));
        }
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < (size_t)GROUP * QUARTERS; i++)
        vst1q_s32(&tile->sums[first + i / QUARTERS][row + 4 * (i % QUARTERS)],
                  sums[i / QUARTERS][i % QUARTERS]);
}

static void multiply(struct int8_tile *tile, const uint8_t *panel)
{
    for (size_t row = 0; row < PANEL_ROWS; row += STRIP_ROWS)
        for (size_t first = 0; first < tile->count; first += GROUP)
            multiply_strip(tile, first, panel + row * tile->depth, row);
}

const struct int8_kernels farout_int8_neon = {"neon",
                                              MOST_TILE_QUERIES,
                                              512 * KIB,
                                              .lone_pair_cost = 2500,
                                              .multiply = multiply,
                                              .dot = dot_plainly,
                                              .compare = compare_plainly,
                                              SHARED_KERNELS};
