/* The int8 kernels in portable C, which are also the reference for the others. */
#define VECTOR_BYTES 16
#define MOST_CODE 127
#include "device/cpu/int8/kernels_body.h"

/* Puts each row's codes side by side again, since compilers vectorise a plain dot product. */
static void multiply(struct int8_tile *tile, const uint8_t *panel)
{
    size_t depth = tile->depth;
    memset(tile->sums, 0, tile->count * sizeof *tile->sums);
    for (size_t first = 0; first < depth; first += DEPTH_STEP) {
        int16_t rows[PANEL_ROWS][DEPTH_STEP], query[DEPTH_STEP];
        for (size_t row = 0, lane = 0; row < PANEL_ROWS; row++, lane = row % STRIP_ROWS)
            for (size_t j = 0; j < DEPTH_STEP; j++)
                rows[row][j] = panel[(row - lane) * depth + (first + j / 4 * 4) * STRIP_ROWS +
                                     4 * lane + j % 4];
        for (size_t q = 0; q < tile->count; q++) {
            for (size_t j = 0; j < DEPTH_STEP; j++)
                query[j] = (int16_t)tile->codes[q * depth + first + j];
            for (size_t row = 0; row < PANEL_ROWS; row++) {
                int32_t sum = 0;
                for (size_t j = 0; j < DEPTH_STEP; j++)
                    sum += query[j] * rows[row][j];
                tile->sums[q][row] += sum;
            }
        }
    }
}

const struct int8_kernels farout_int8_scalar = {"scalar",
                                                MOST_TILE_QUERIES,
                                                256 * KIB,
                                                .lone_pair_cost = 1000,
                                                .multiply = multiply,
                                                .dot = dot_plainly,
                                                .compare = compare_plainly,
                                                SHARED_KERNELS};
