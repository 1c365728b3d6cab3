/* What the OpenCL search kernels are told, as the host and the kernels both lay it out.
 *
 * The kernels are compiled for a SIDE: a work-group is SIDE × SIDE work-items, and each holds the
 * sums of LANE_ROWS queries with as many rows. */
#ifndef FAROUT_DEVICE_OPENCL_PARAMS_H
#define FAROUT_DEVICE_OPENCL_PARAMS_H

#include "device/gpu/shared.h"

enum {
    LANE_ROWS = 8,
    CENTRE_PADDING = 16 /* centres are read this many at a time */
};

struct block_shape {
    uint32_t columns;
    uint32_t wide;        /* whether its values are float64 */
    int32_t map_exponent; /* the map's scale is 2 to this power */
    uint32_t cell_count;
    uint32_t cell_stride, child_stride; /* from one column of centres to the next */
    uint32_t unindexed;
};

struct cell_shape {
    uint32_t first, count;            /* its places */
    uint32_t first_suspect, suspects; /* in the list of them */
    int32_t exponent;                 /* its scale is 2 to this power */
    float radius; /* in that scale; 0 if its rows are all equal, and infinite if the filter cannot
                   * serve it */
};

/* One work-group takes some queries through some places of a cell. */
struct trip {
    uint32_t cell;
    uint32_t first, count; /* in the list of the cell's visitors, or of its suspects */
    uint32_t from, to;     /* the places still to meet */
    uint32_t met;          /* in the last launch */
};

/* A query on one trip. See metric/cutoff.h. */
struct gauge_shape {
    float cut, factor;
    float square; /* Q²; infinite if the filter cannot be used */
};

struct search_shape {
    uint64_t radius; /* to count within: the bits of a float64, as a query's bound */
    uint32_t purpose;
    uint32_t queries, first_suspect;
    uint32_t crowd, margin; /* see goal_crowd and count_in_own_cell */
    uint32_t hit_capacity;
    float product, relative, absolute; /* see metric/filter.h */
    float most, exponent;              /* see metric/chord.h and metric/cutoff.h */
    uint32_t unused;
};

/* The entries of the buffer of counters. */
enum { LISTED, RESERVED_HITS, FIRST_REFUSED_HIT, COUNTERS };

#endif
