/* The inner loops of the CPU's search. Each instruction set has one table of them. */
#ifndef FAROUT_DEVICE_CPU_KERNELS_H
#define FAROUT_DEVICE_CPU_KERNELS_H

#include "device/cpu/dense_kernels.h"
#include "device/route.h"
#include "metric/kind.h"

enum {
    MAX_PANEL_ROWS = 32, /* a multiple of every kernel's `panel_rows` */
    MAX_RANKED_ROWS = 640,
    TILE_QUERIES = 6,
    POINT_GROUP = 4 /* `nearest` and `route` take this many points at once */
};

/* Vectors are stored in panels of `panel_rows`, a column after another, so that one load gives
 * the same column of many. For 16-bit rows a "column" is a pair of them. */
struct panels {
    size_t pairs;       /* of columns */
    int32_t *steps;     /* [panel][pair][row] */
    float *unit;        /* for each row, the length of one step */
    float *half_square; /* and half its squared length */
};

/* The panels from `place` on, which must start one. */
static inline struct panels panels_from(const struct panels *panels, size_t place)
{
    return (struct panels){panels->pairs, panels->steps + place * panels->pairs,
                           panels->unit + place, panels->half_square + place};
}

/* A query in the form that a tile reads: relative to one cell's centre, and rounded. */
struct probe {
    int32_t *steps; /* for the dot product */
    float *point;   /* for a direct tile */
    float unit;     /* the length of a step; or the direct tile's factor */
    float cut;      /* see metric/cutoff.h */
};

struct kernels {
    const char *name;
    const struct dense_kernels *dense;
    size_t lanes;      /* a point's width is a multiple of this */
    size_t panel_rows; /* twice that */

    /* Makes a point: a row's offset from the origin, scaled and clamped, as `width` floats that end
     * in zeros. Returns its squared length. */
    float (*point)(const void *values, farout_type type, const double *origin, double scale,
                   size_t columns, float *point);

    /* The same for POINT_GROUP rows, interleaved to hide the latency of each one's additions. */
    void (*points)(const void *const *rows, farout_type type, const double *origin, double scale,
                   size_t columns, float *points, float *squares);

    /* Rounds a point to 16-bit steps and returns the length of one. */
    float (*quantize)(const float *point, size_t width, float square, int32_t *steps);

    /* Labels POINT_GROUP points with the centre, of at most 256, that has the lowest
     * half_square - point·centre. */
    void (*nearest)(const float *points, size_t width, size_t columns, const float *centres,
                    const float *half_square, size_t panels, uint8_t *labels);

    /* The tile. Compares `count` <= TILE_QUERIES probes with panels [panel, end) and stops at the
     * first in which some closeness reaches a probe's cut. Returns that panel, with a bit in
     * `hits` for each such row, or `end`. */
    size_t (*scan)(const struct panels *panels, size_t panel, size_t end,
                   struct probe *const *probes, size_t count, float weight, uint32_t *hits);

    /* The same for a metric that is not quadratic, with no weight. */
    size_t (*scan_direct)(const struct panels *panels, size_t panel, size_t end,
                          struct probe *const *probes, size_t count, struct metric metric,
                          uint32_t *hits);

    /* For each of TILE_QUERIES probes, a closeness that at least `rank` rows of the panels reach,
     * and not many more. There must be that many rows, and `rank` is at most MAX_RANKED_ROWS. */
    void (*ranked_closeness)(const struct panels *panels, size_t panel, size_t end,
                             struct probe *const *probes, float weight, size_t rank, float *ranked);

    /* Writes one probe's closeness to each row of the panels. */
    void (*closeness)(const struct panels *panels, size_t panel, size_t end, struct probe *probe,
                      float weight, float *values);

    /* These two take a whole number of panels' values. The second lists the indices of those that
     * reach `limit`, and returns how many do. */
    float (*largest)(const float *values, size_t count);
    size_t (*list_at_least)(const float *values, size_t count, float limit, uint16_t *indices);

    /* Makes whole panels of steps from `count` rows, given the offset of each one's first. */
    void (*gather)(const struct panels *from, const uint32_t *offsets, size_t count, int32_t *to);

    /* Writes the routes of POINT_GROUP points, as `shrink` * distance - slack[point]. */
    void (*route)(const float *const *points, size_t columns, const float *centres, size_t panels,
                  float shrink, const float *slack, uint16_t *const *routes);

    /* Rules out the cells farther than their radius plus `distance`, and returns the nearest. */
    uint16_t (*prune)(uint16_t *route, const float *radii, size_t cells, float distance);
    size_t (*count_within)(const uint16_t *route, size_t cells, uint16_t limit);
    /* Rules out the cells within `limit` and sets `bit` in their words of `wanted`. */
    void (*take_within)(uint16_t *route, size_t cells, uint16_t limit, uint16_t bit,
                        uint16_t *wanted);
};

extern const struct kernels farout_kernels_scalar, farout_kernels_avx2, farout_kernels_avx512,
    farout_kernels_neon;

#endif
