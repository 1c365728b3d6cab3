/* The kernels, written once over a few vector operations. Each kernels_*.c defines LANES, the
 * types vfloat and vint and those operations, and then includes this file. */
#include "device/cpu/kernels.h"
#include "metric/cutoff.h"

#include <string.h>

#define PANEL ((size_t)2 * LANES)
#define ALWAYS_INLINE static inline __attribute__((always_inline))

ALWAYS_INLINE vfloat load(const void *source)
{
    vfloat vector;
    memcpy(&vector, source, sizeof vector);
    return vector;
}

ALWAYS_INLINE vfloat splat(float value)
{
    return value - (vfloat){0};
}

ALWAYS_INLINE vfloat add_offsets(const void *values, farout_type type, const double *origin,
                                 double scale, size_t first, size_t count, float *point,
                                 vfloat squares)
{
    vfloat offsets =
        type == FAROUT_FLOAT32
            ? float_offsets((const float *)values + first, origin + first, scale, count)
            : double_offsets((const double *)values + first, origin + first, scale, count);
    offsets = minimum(maximum(offsets, splat(-POINT_LIMIT)), splat(POINT_LIMIT));
    memcpy(point + first, &offsets, sizeof offsets);
    return multiply_add(offsets, offsets, squares);
}

ALWAYS_INLINE void make_points(const void *const *rows, size_t count, farout_type type,
                               const double *restrict origin, double scale, size_t columns,
                               float *restrict out, float *restrict squares)
{
    vfloat sums[POINT_GROUP] = {0};
    size_t width = round_up(columns, LANES), j = 0;
    for (; j + LANES <= columns; j += LANES) {
#pragma GCC unroll 4
        for (size_t p = 0; p < count; p++)
            sums[p] = add_offsets(rows[p], type, origin, scale, j, LANES, out + p * width, sums[p]);
    }
#pragma GCC unroll 4
    for (size_t p = 0; p < count; p++) {
        if (j < columns)
            sums[p] =
                add_offsets(rows[p], type, origin, scale, j, columns - j, out + p * width, sums[p]);
        squares[p] = sum_of_lanes(sums[p]);
    }
}

static float point(const void *row, farout_type type, const double *origin, double scale,
                   size_t columns, float *out)
{
    float square;
    if (type == FAROUT_FLOAT32)
        make_points(&row, 1, FAROUT_FLOAT32, origin, scale, columns, out, &square);
    else
        make_points(&row, 1, FAROUT_FLOAT64, origin, scale, columns, out, &square);
    return square;
}

static void point_group(const void *const *rows, farout_type type, const double *origin,
                        double scale, size_t columns, float *out, float *squares)
{
    if (type == FAROUT_FLOAT32)
        make_points(rows, POINT_GROUP, FAROUT_FLOAT32, origin, scale, columns, out, squares);
    else
        make_points(rows, POINT_GROUP, FAROUT_FLOAT64, origin, scale, columns, out, squares);
}

static float quantize(const float *offsets, size_t width, float square, int32_t *steps)
{
    /* A shorter point becomes 0, which the filter's absolute error covers. */
    float length = square > 0x1p-110F ? sqrtf(square) : 0;
    vfloat per_unit = splat(length > 0 ? INT16_LENGTH / length : 0);
    for (size_t j = 0; j < width; j += LANES)
        store_rounded(steps + j / 2, load(offsets + j) * per_unit);
    return length * (1 / INT16_LENGTH);
}

static void nearest(const float *points, size_t width, size_t columns, const float *centres,
                    const float *half_square, size_t panels, uint8_t *labels)
{
    vint label;
    for (int lane = 0; lane < LANES; lane++)
        label[lane] = lane;
    vfloat best[POINT_GROUP];
    for (size_t p = 0; p < POINT_GROUP; p++)
        best[p] = splat(FLT_MAX);

    for (size_t panel = 0; panel < panels; panel++, label += 2 * LANES) {
        vfloat dots[POINT_GROUP][2] = {0};
        for (size_t j = 0; j < columns; j++, centres += PANEL)
            for (size_t p = 0; p < POINT_GROUP; p++)
                for (size_t h = 0; h < 2; h++)
                    dots[p][h] = multiply_add(splat(points[p * width + j]),
                                              load(centres + h * LANES), dots[p][h]);
        /* The label replaces the value's low byte, so the minimum carries its own label. */
        for (size_t p = 0; p < POINT_GROUP; p++)
            for (int h = 0; h < 2; h++) {
                vint value = (vint)(load(half_square + (2 * panel + h) * LANES) - dots[p][h]);
                best[p] = minimum(best[p], (vfloat)((value & ~0xff) | (label + h * LANES)));
            }
    }
    for (size_t p = 0; p < POINT_GROUP; p++)
        labels[p] = (uint8_t)((vint)splat(least_of_lanes(best[p])))[0];
}

#include "device/cpu/kernels_tiles.h"

static float largest(const float *values, size_t count)
{
    vfloat most = splat(-INFINITY);
    for (size_t i = 0; i < count; i += PANEL)
        most = maximum(most, maximum(load(values + i), load(values + i + LANES)));
    return -least_of_lanes(-most);
}

static size_t list_at_least(const float *values, size_t count, float limit, uint16_t *indices)
{
    size_t listed = 0;
    for (size_t first = 0; first < count; first += PANEL) {
        uint32_t bits = lanes_at_least(load(values + first), splat(limit)) |
                        lanes_at_least(load(values + first + LANES), splat(limit)) << LANES;
        for (; bits; bits &= bits - 1)
            indices[listed++] = (uint16_t)(first + (size_t)__builtin_ctz(bits));
    }
    return listed;
}

static void gather(const struct panels *from, const uint32_t *restrict offsets, size_t count,
                   int32_t *restrict to)
{
    size_t pairs = from->pairs;
    const int32_t *restrict steps = from->steps;
    for (size_t j = 0; j < pairs; j++)
        for (size_t first = 0; first < count; first += PANEL)
#pragma GCC unroll 32
            for (size_t i = 0; i < PANEL; i++)
                to[first * pairs + j * PANEL + i] = steps[j * PANEL + offsets[first + i]];
}

static void route(const float *const *points, size_t columns, const float *centres, size_t panels,
                  float shrink, const float *slack, uint16_t *const *routes)
{
    for (size_t panel = 0; panel < panels; panel++) {
        vfloat squares[POINT_GROUP][2] = {0};
        for (size_t j = 0; j < columns; j++, centres += PANEL)
            for (size_t p = 0; p < POINT_GROUP; p++)
                for (size_t h = 0; h < 2; h++) {
                    vfloat difference = splat(points[p][j]) - load(centres + h * LANES);
                    squares[p][h] = multiply_add(difference, difference, squares[p][h]);
                }
        for (size_t p = 0; p < POINT_GROUP; p++) {
            vint bits[2];
            for (size_t h = 0; h < 2; h++) {
                vfloat bound =
                    multiply_add(square_root(squares[p][h]), splat(shrink), splat(-slack[p]));
                bits[h] = (vint)maximum(bound, splat(FLT_MIN)) >> ROUTE_SHIFT;
            }
            store_narrowed(routes[p] + panel * PANEL, bits[0], bits[1]);
        }
    }
}

/* The compiler vectorises these three. */

static uint16_t prune(uint16_t *restrict cell_bounds, const float *restrict radii, size_t cells,
                      float distance)
{
    uint16_t least = NO_ROUTE;
    for (size_t c = 0; c < cells; c++) {
        uint16_t beyond = cell_bounds[c] > route_code(radii[c] + distance) ? NO_ROUTE : 0;
        uint16_t bound = cell_bounds[c] | beyond;
        cell_bounds[c] = bound;
        least = bound < least ? bound : least;
    }
    return least;
}

static size_t count_within(const uint16_t *cell_bounds, size_t cells, uint16_t limit)
{
    size_t total = 0;
    for (size_t first = 0; first < cells; first += 0x8000) {
        uint16_t count = 0;
        for (size_t c = first, end = min_size(first + 0x8000, cells); c < end; c++)
            count += cell_bounds[c] <= limit;
        total += count;
    }
    return total;
}

static void take_within(uint16_t *restrict cell_bounds, size_t cells, uint16_t limit, uint16_t bit,
                        uint16_t *restrict wanted)
{
    for (size_t c = 0; c < cells; c++) {
        uint16_t taken = cell_bounds[c] <= limit ? NO_ROUTE : 0;
        wanted[c] |= taken & bit;
        cell_bounds[c] |= taken;
    }
}

const struct kernels KERNELS = {
    .name = KERNELS_NAME,
    .dense = &DENSE_KERNELS,
    .lanes = LANES,
    .panel_rows = PANEL,
    .point = point,
    .points = point_group,
    .quantize = quantize,
    .nearest = nearest,
    .scan = scan,
    .scan_direct = scan_direct,
    .ranked_closeness = ranked_closeness,
    .closeness = write_closeness,
    .largest = largest,
    .list_at_least = list_at_least,
    .gather = gather,
    .route = route,
    .prune = prune,
    .count_within = count_within,
    .take_within = take_within,
};
