/* The inner loops of the int8 search. Each instruction set has one table of them. */
#ifndef FAROUT_DEVICE_CPU_INT8_KERNELS_H
#define FAROUT_DEVICE_CPU_INT8_KERNELS_H

#include "metric/int8_filter.h"

enum {
    DEPTH_STEP = 64, /* a row's codes are padded with zeros to a multiple of this, its "depth" */
    PANEL_ROWS = 64, /* the rows that a tile takes at once */
    STRIP_ROWS = 16, /* a panel is [strip][depth / 4][row of the strip][4 codes] */
    CODE_BIAS = 128, /* added to a panel's codes, since the instructions want one side unsigned */
    MOST_TILE_QUERIES = 32,
    EXACT_GROUP = 8,
    PRODUCT_ROWS = 4,
    INDEX_BITS = 11 /* of a key */
};

/* One panel of rows. A row that only pads it has a NaN term, and passes no test. */
struct panel {
    const uint8_t *codes;
    const float *steps, *terms;
    const float *limits; /* NULL unless the rows are queries too */
};

/* Some queries, and their results with the latest panel. */
struct int8_tile {
    _Alignas(64) int32_t sums[MOST_TILE_QUERIES][PANEL_ROWS]; /* dot products plus `bias` */
    uint64_t hits[MOST_TILE_QUERIES];                         /* a bit for each row that passed */
    float step[MOST_TILE_QUERIES], term[MOST_TILE_QUERIES], limit[MOST_TILE_QUERIES];
    int32_t bias[MOST_TILE_QUERIES];
    int8_t *codes; /* [query][depth], with room for MOST_TILE_QUERIES */
    size_t count, depth;
};

/* result = left × right, in float32. The last two are row-major, and `width` is a multiple of
 * DEPTH_STEP. */
struct matrix_product {
    const float *left;
    size_t left_row_stride, left_column_stride;
    const float *right;
    size_t terms, width;
    float *result;
};

struct int8_kernels {
    const char *name;
    size_t tile_queries;   /* the most in a tile */
    size_t cached_bytes;   /* of panels; half of the second-level cache that such processors have */
    size_t lone_pair_cost; /* about how many products a tile adds in the time of one `dot` */

    /* Returns a float32 row's length; see metric/direction.h. */
    double (*length)(const float *row, size_t columns);
    void (*divide)(const float *row, size_t columns, double length, double *unit_row);
    /* Writes a row's point, as `columns` floats. */
    void (*point)(const void *values, farout_type type, struct int8_frame frame, size_t columns,
                  float *point);
    /* Rounds a point of `depth` floats. */
    struct int8_row (*encode)(const float *point, size_t depth, int8_t *codes);

    int32_t (*dot)(const int8_t *a, const int8_t *b, size_t depth);
    /* Computes `rows` of the result, a multiple of PRODUCT_ROWS. */
    void (*product)(const struct matrix_product *product, size_t rows);

    /* Each thread calls `start` before it multiplies, and `stop` afterwards. They may be NULL. */
    void (*start)(void);
    void (*stop)(void);
    /* Sets the tile's `sums`. */
    void (*multiply)(struct int8_tile *tile, const uint8_t *panel);
    /* Sets the tile's `hits`: the pairs whose gap is within the limit of either. */
    void (*compare)(struct int8_tile *tile, const struct panel *panel);
    /* Writes the pairs' gaps, which must be positive, as integers in the same order, `stride` apart
     * for each query. Their lowest INDEX_BITS count the rows from `first`. */
    void (*keys)(const struct int8_tile *tile, const struct panel *panel, int32_t first,
                 int32_t *keys, size_t stride);
    int32_t (*least_key)(const int32_t *keys, size_t count);

    /* The sum of squared differences of `query` from `factor` times a row, added in any order. */
    double (*quick_square_sum)(const double *query, const void *row, farout_type type,
                               double factor, size_t columns);
    /* The sums of squared differences of `query` from EXACT_GROUP rows, as metric/euclidean.h
     * defines them. */
    void (*square_sums)(const double *query, const void *const *rows, farout_type type,
                        size_t columns, double *sums);
};

extern const struct int8_kernels farout_int8_scalar, farout_int8_avx2, farout_int8_avx512,
    farout_int8_amx, farout_int8_neon;

#endif
