/* How a GPU rules out cells that a ball cannot, when there are enough queries to pay for it.
 *
 * In many columns a cell's ball reaches most other cells, but along any one direction its rows
 * spread much less. For the centres a and b of two cells on the map of device/route.h,
 *
 *     side(y) = |y - a|² - |y - b|²
 *
 * is linear in y, with a slope of 2 |a - b| along the axis from a to b. So a query q is at least
 * (side(x) - side(q)) / slope from a row x. A table holds the slope, and the least side of b's
 * rows, for every two cells. Any a gives a true bound; a query takes its nearest cell, its
 * "anchor". */
#ifndef FAROUT_DEVICE_GPU_AXES_H
#define FAROUT_DEVICE_GPU_AXES_H

#include "device/route.h"

#define NO_ANCHOR 0xffffffffU

/* An entry of the table, which is [anchor][cell]. */
struct axis {
    float slope, least_side;
};

struct anchor {
    uint32_t cell;
    float square; /* no less than the query's squared distance from that centre */
    float slack;  /* of the query's route */
};

/* In these, `error` is the map's relative error, and the squares are sums in float32. */

FAROUT_INLINE float axis_slope(float square, float error)
{
    return 2 * ((float)sqrt(square) + 0x1p-50F) * (1 + 2 * error);
}

FAROUT_INLINE float axis_side(float anchor_square, float own_square, float error)
{
    return anchor_square * (1 - 2 * error) - own_square * (1 + 2 * error) - 0x1p-99F;
}

FAROUT_INLINE struct anchor anchor_at(uint32_t cell, uint16_t code, float slack, float error)
{
    float distance = (route_distance((uint16_t)(code + 1)) + slack) * (1 + 4 * error);
    struct anchor anchor = {cell, distance * distance, slack};
    return anchor;
}

/* Whether all the rows of the cell with this code are farther than `reach`. */
FAROUT_INLINE bool is_beyond_axis(struct axis axis, struct anchor anchor, uint16_t code,
                                  float reach)
{
    float distance = route_distance(code);
    return distance * distance - anchor.square + axis.least_side >
           axis.slope * (reach + anchor.slack);
}

#endif
