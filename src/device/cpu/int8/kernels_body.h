/* The int8 kernels that are plain C. Each instruction set's file defines VECTOR_BYTES and MOST_CODE
 * and includes this, and its compiler flags vectorise the loops. */
#include "device/cpu/int8/kernels.h"
#include "metric/direction.h"

/* The lanes of lane_square_sum, side by side. */
static double length_of(const float *row, size_t columns)
{
    double lanes[LENGTH_LANES] = {0};
    for (size_t j = 0; j + LENGTH_LANES <= columns; j += LENGTH_LANES)
#pragma GCC unroll 1
        for (size_t lane = 0; lane < LENGTH_LANES; lane++)
            lanes[lane] += (double)row[j + lane] * row[j + lane];
    return length_from_lanes(row, columns, lanes);
}

static void divide(const float *row, size_t columns, double length, double *restrict unit_row)
{
    for (size_t j = 0; j < columns; j++)
        unit_row[j] = row[j] / length;
}

static void point(const void *values, farout_type type, struct int8_frame frame, size_t columns,
                  float *restrict point)
{
    if (type == FAROUT_FLOAT32)
        for (size_t j = 0; j < columns; j++)
            point[j] = (((const float *)values)[j] - (float)frame.centre[j]) * (float)frame.scale;
    else
        for (size_t j = 0; j < columns; j++)
            point[j] = (float)((((const double *)values)[j] - frame.centre[j]) * frame.scale);
}

/* The bits of floats that are not negative are in the floats' own order, with NaN last. */
static inline int32_t magnitude_bits(float value)
{
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits & INT32_MAX;
}

static struct int8_row encode(const float *point, size_t depth, int8_t *restrict codes)
{
    int32_t bits = 0, error_square = 0, square = 0, sum = 0;
    for (size_t j = 0; j < depth; j++)
        bits = magnitude_bits(point[j]) > bits ? magnitude_bits(point[j]) : bits;
    float largest;
    memcpy(&largest, &bits, sizeof largest);
    float step = int8_step(largest, MOST_CODE);
    if (step == 0) {
        memset(codes, 0, depth);
        return int8_row_of(0, 0, 0, 0);
    }
    float inverse = 1 / step;
    for (size_t j = 0; j < depth; j++) {
        int32_t error, code = int8_code(point[j] * inverse, &error);
        codes[j] = (int8_t)code;
        error_square += error * error;
        square += code * code;
        sum += code;
    }
    return int8_row_of(step, error_square, square, sum);
}

static inline int32_t dot_plainly(const int8_t *a, const int8_t *b, size_t depth)
{
    int32_t sum = 0;
    for (size_t j = 0; j < depth; j++)
        sum += a[j] * b[j];
    return sum;
}

static void product(const struct matrix_product *operands, size_t rows)
{
    enum { COLUMNS = 2 * VECTOR_BYTES / sizeof(float) };
    typedef float vector __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
    struct matrix_product m = *operands;
    for (size_t column = 0; column < m.width; column += COLUMNS) {
        for (size_t row = 0; row < rows; row += PRODUCT_ROWS) {
            vector sums[PRODUCT_ROWS][2] = {0};
            for (size_t term = 0; term < m.terms; term++) {
                const vector *right = (const vector *)(m.right + term * m.width + column);
                const float *left = m.left + row * m.left_row_stride + term * m.left_column_stride;
#pragma GCC unroll 8
                for (size_t i = 0; i < 2 * (size_t)PRODUCT_ROWS; i++)
                    sums[i / 2][i % 2] += left[i / 2 * m.left_row_stride] * right[i % 2];
            }
#pragma GCC unroll 8
            for (size_t i = 0; i < 2 * (size_t)PRODUCT_ROWS; i++)
                ((vector *)(m.result + (row + i / 2) * m.width + column))[i % 2] =
                    sums[i / 2][i % 2];
        }
    }
}

static inline float gap_of(const struct int8_tile *tile, size_t q, const struct panel *panel,
                           size_t row)
{
    float sum = (float)(tile->sums[q][row] - tile->bias[q]);
    return tile->term[q] + panel->terms[row] - tile->step[q] * (panel->steps[row] * sum);
}

static inline void compare_plainly(struct int8_tile *tile, const struct panel *panel)
{
    for (size_t q = 0; q < tile->count; q++) {
        uint64_t hits = 0;
        for (size_t row = 0; row < PANEL_ROWS; row++) {
            float gap = gap_of(tile, q, panel, row);
            bool passes = gap <= tile->limit[q] || (panel->limits && gap <= panel->limits[row]);
            hits |= (uint64_t)passes << row;
        }
        tile->hits[q] = hits;
    }
}

static void keys(const struct int8_tile *tile, const struct panel *panel, int32_t first,
                 int32_t *restrict keys, size_t stride)
{
    for (size_t q = 0; q < tile->count; q++, keys += stride)
        for (int32_t row = 0; row < PANEL_ROWS; row++)
            keys[row] = (magnitude_bits(gap_of(tile, q, panel, (size_t)row)) & -(1 << INDEX_BITS)) |
                        (first + row);
}

static int32_t least_key(const int32_t *keys, size_t count)
{
    int32_t least = INT32_MAX;
    for (size_t i = 0; i < count; i++)
        least = keys[i] < least ? keys[i] : least;
    return least;
}

static inline double sum_in_lanes(const double *query, const void *row, farout_type type,
                                  double factor, size_t columns)
{
    enum { LANES = 2 * VECTOR_BYTES / sizeof(double) };
    double lanes[LANES] = {0}, sum = 0;
    size_t j = 0;
    for (; j + LANES <= columns; j += LANES)
#pragma GCC unroll 16
        for (size_t lane = 0; lane < LANES; lane++) {
            double difference = query[j + lane] - factor * value_at(row, type, j + lane);
            lanes[lane] += difference * difference;
        }
    for (; j < columns; j++) {
        double difference = query[j] - factor * value_at(row, type, j);
        sum += difference * difference;
    }
    for (size_t lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

static double quick_square_sum(const double *query, const void *row, farout_type type,
                               double factor, size_t columns)
{
    return type == FAROUT_FLOAT32 ? sum_in_lanes(query, row, FAROUT_FLOAT32, factor, columns)
                                  : sum_in_lanes(query, row, FAROUT_FLOAT64, factor, columns);
}

/* Each sum must be added in the order of the columns. So the squares are vectorised along a row,
 * and the additions of the rows are interleaved to hide their latency. */
static void square_sums(const double *query, const void *const *rows, farout_type type,
                        size_t columns, double *sums)
{
    enum { CHUNK = 128 };
    double squares[EXACT_GROUP][CHUNK], totals[EXACT_GROUP] = {0};
    for (size_t first = 0; first < columns; first += CHUNK) {
        size_t count = min_size(CHUNK, columns - first);
        for (size_t r = 0; r < EXACT_GROUP; r++) {
            for (size_t j = 0; j < count; j++) {
                double difference = query[first + j] - value_at(rows[r], type, first + j);
                squares[r][j] = difference * difference;
            }
        }
        for (size_t j = 0; j < count; j++)
#pragma GCC unroll 8
            for (size_t r = 0; r < EXACT_GROUP; r++)
                totals[r] += squares[r][j];
    }
    memcpy(sums, totals, sizeof totals);
}

#define SHARED_KERNELS                                                                             \
    .length = length_of, .divide = divide, .product = product, .point = point, .encode = encode,   \
    .keys = keys, .least_key = least_key, .quick_square_sum = quick_square_sum,                    \
    .square_sums = square_sums
