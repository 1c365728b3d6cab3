/* How every back end decides which cells a query visits, and in what order.
 *
 * The "map" holds the cells' centres as float32 points: offsets from an origin, times a power of
 * two. A query's "route" holds, for each cell, a lower bound on its map distance from the centre,
 * coded as the top 16 bits of a float without its sign. The search goes in rounds. In each, a query
 * rules out the cells that lie beyond its k-th distance and picks the nearest of the rest, several
 * times as many as before; then each cell meets all the queries that picked it. Most queries drop
 * out early, and the rest share full tiles. */
#ifndef FAROUT_DEVICE_ROUTE_H
#define FAROUT_DEVICE_ROUTE_H

#include "base/numbers.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>

enum {
    ROUTE_SHIFT = 15,  /* from a float's bits to its code */
    NO_ROUTE = 0xffff, /* the code of a cell that has been visited or ruled out */
    ROUND_GROWTH = 4,
    MAP_SAMPLE = 31
};

/* A point's components are clamped to this, which can only bring two points closer. */
#define POINT_LIMIT 0x1p50F

/* The bound is distance * (1 - map_error) - MAP_SLACK * the query's length: rounding moves a point
 * by 2^-24 of its length, and a centre's length is at most the query's plus the distance. */
#define MAP_SLACK 0x1p-22F

union float_bits {
    float value;
    uint32_t bits;
};

FAROUT_INLINE uint16_t route_code(float distance)
{
    union float_bits both = {distance};
    return (uint16_t)(both.bits >> ROUTE_SHIFT);
}

/* Without an index, cells are met in their order, and an infinite radius keeps each in range. */
FAROUT_INLINE uint16_t code_in_order(size_t cell)
{
    return (uint16_t)min_size(cell, route_code(FLT_MAX));
}

/* The least distance that has this code. */
FAROUT_INLINE float route_distance(uint16_t code)
{
    union float_bits both;
    both.bits = (uint32_t)code << ROUTE_SHIFT;
    return both.value;
}

/* How many cells the next round picks, after `seen` of at most `allowed`. */
FAROUT_INLINE size_t round_cells(size_t seen, size_t allowed)
{
    return min_size(max_size(seen * (ROUND_GROWTH - 1), 1), allowed - seen);
}

/* Searches for a limit: a code within which a route has at least `wanted` cells and, if possible,
 * under twice that. It gallops, since the limit is usually close to the nearest, then bisects.
 * While low < high, count the cells within limit_to_try and call limit_tried. `high` is the
 * result. */
struct limit_search {
    unsigned low, high, step;
    size_t wanted;
};

FAROUT_INLINE struct limit_search limit_search_start(unsigned nearest, size_t remaining,
                                                     size_t wanted)
{
    struct limit_search search = {nearest, NO_ROUTE - 1, 16, wanted};
    if (remaining < 2 * wanted)
        search.low = search.high;
    else if (wanted == 1)
        search.high = search.low;
    return search;
}

FAROUT_INLINE unsigned limit_to_try(const struct limit_search *search)
{
    return (unsigned)min_size(search->low + search->step, (search->low + search->high) / 2);
}

FAROUT_INLINE void limit_tried(struct limit_search *search, size_t count)
{
    unsigned limit = limit_to_try(search);
    if (count < search->wanted)
        search->low = limit + 1;
    else
        search->high = limit;
    if (count >= search->wanted && count < 2 * search->wanted)
        search->low = limit;
    search->step = (unsigned)min_size(2 * (size_t)search->step, NO_ROUTE);
}

#ifndef FAROUT_NO_FLOAT64
FAROUT_INLINE double map_error(size_t columns)
{
    return ((double)columns + 16) * 0x1p-24;
}

/* A distance in the units of the map, with a margin that covers underflow, adding two of them in
 * float32, and the float64 routine's own error. */
FAROUT_INLINE float map_distance(double distance, double map_scale, size_t columns)
{
    double scaled = (distance + DBL_MIN) * map_scale * (1 + map_error(columns)) + 0x1p-50;
    return scaled < FLT_MAX ? (float)scaled : INFINITY;
}

/* Into how many parts to split `rows` on the way to cells of `cell_rows`: as few levels as about
 * `most` parts allow, and the same number at each. */
FAROUT_INLINE size_t even_fanout(size_t rows, size_t cell_rows, size_t most)
{
    double cells = (double)rows / (double)cell_rows;
    double levels = ceil(log(cells) / log(1.5 * (double)most));
    return clamp_size((size_t)lround(pow(cells, 1 / levels)), 2, most);
}

/* Chooses the map's origin among up to MAP_SAMPLE rows, and returns its scale. They are a typical
 * row and a typical distance, so that extreme rows cost precision only in their own region. */
double farout_map_frame(const double *const *rows, size_t count, size_t columns, double *origin);
#endif

#endif
