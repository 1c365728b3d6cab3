/* The parameters of the OpenCL search kernels. The host and the kernels both include this.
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

struct block_params {
    uint32_t columns;
    uint32_t is_float64;  /* whether its values are float64 */
    int32_t map_exponent; /* the map's scale is 2 to this power */
    uint32_t cell_count;
    uint32_t cell_stride, child_stride; /* from one column of centres to the next */
    uint32_t unindexed;
};

struct cell_info {
    uint32_t first, count;            /* its places */
    uint32_t first_suspect, suspects; /* in the list of suspects */
    int32_t exponent;                 /* its scale is 2 to this power */
    float radius; /* in that scale; 0 if its rows are all equal, and infinite if the filter cannot
                   * serve it */
};

/* One work-group takes some queries through some places of a cell. */
struct tile_task {
    uint32_t cell;
    uint32_t first, count; /* in the list of the cell's queries, or of its suspects */
    uint32_t central;      /* whether the cell is; see central_radius in opencl.h */
    uint32_t from, to;     /* the places still to meet */
    uint32_t met;          /* how many places the last launch compared */
};

/* The cutoff of one query in one tile task. See metric/cutoff.h. */
struct probe_cutoff {
    float cut, factor;
    float square; /* Q²; infinite if the filter cannot be used */
};

struct search_params {
    uint64_t radius; /* to count within: the bits of a float64, encoded as a query's bound is */
    uint32_t purpose;
    uint32_t queries, first_suspect;
    uint32_t rows_needed, margin; /* see goal_rows_needed and count_in_own_cell */
    uint32_t hit_capacity;
    float product, relative, absolute; /* see metric/filter.h */
    float most, exponent;              /* see metric/chord.h and metric/cutoff.h */
    uint32_t uses_axes;
};

/* The entries of the buffer of counters. */
enum { LISTED, RESERVED_HITS, FIRST_REFUSED_HIT, COUNTERS };

#endif
