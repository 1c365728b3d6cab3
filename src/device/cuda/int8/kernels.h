/* The kernels of the CUDA int8 search as its C code sees them. Pointers are to device memory. Each
 * function queues its kernel on the block's stream.
 *
 * There are no cells. A block's rows are taken in a scattered order, so that any run of them is an
 * even sample of the block; an index into that order is a "place". */
#ifndef FAROUT_DEVICE_CUDA_INT8_KERNELS_H
#define FAROUT_DEVICE_CUDA_INT8_KERNELS_H

#include "device/cuda/kernels.h"
#include "metric/int8_filter.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    SLAB_ROWS = 128,    /* a tile has one slab of queries and two of rows */
    SLAB_COLUMNS = 128, /* a row's codes are padded with zeros to a multiple of this, its "depth" */
    SLAB_BYTES = SLAB_ROWS * SLAB_COLUMNS,
    TILE_PLACES = 2 * SLAB_ROWS
};

/* What the tile needs of a row beside its codes. Padding has NaN terms, and passes no test. */
struct __attribute__((aligned(16))) row_terms {
    float step, maybe, surely;
    float limit; /* of a query; -infinity if it needs no more rows */
};

/* Encoded rows, padded to whole tiles. The codes are [row / 128][column / 128][slab], and a slab is
 * laid out as the tensor cores read it from shared memory: 128 bytes a row, with the number of each
 * 16 of them XORed with the row's, modulo 8. */
struct encoded {
    int8_t *codes;
    struct row_terms *terms;
    uint32_t count;
};

struct int8_block {
    cudaStream_t stream;
    struct cuda_slot slot;
    farout_type type;
    double *lengths; /* by position, if the device divides; otherwise NULL */
    uint32_t columns, depth;
    uint32_t stride; /* a place's position is the place times this, modulo the count */
    struct int8_frame frame;
    struct int8_units units;
    struct encoded rows; /* by place */
};

/* Queries: `members` lists them among the records or, if those have no columns, among the places.
 * It is NULL for all the places. */
struct query_set {
    struct encoded encoded;
    const uint32_t *members;
    struct queries records;
    uint32_t *locks; /* by record */
};

/* The pairs that passed the filter. Each thread block of the tile fills a region of its own. */
struct pair_list {
    uint2 *pairs; /* an index into the set of queries, and a place */
    uint32_t regions, region_pairs;
    uint32_t *counts; /* of each region, which may exceed its room; and then the largest count */
};

/* The pairs of queries [first_query, end_query) with places [first, end). In a join those two count
 * from each query's own place. `first_query` starts a slab. */
struct tile_range {
    uint32_t first_query, end_query, first, end;
};

/* Sets the block's `lengths`. */
void farout_int8_measure(const struct int8_block *block);
/* Encodes the set's queries, with the limits of their heaps if they have records. */
void farout_int8_encode(const struct int8_block *block, const struct query_set *set);

/* Adds to `counts`, by place, the rows within each query's INT8_SURELY limit. The range is of whole
 * tiles. */
void farout_int8_count(const struct int8_block *block, const struct query_set *set,
                       struct tile_range range, float limit, uint32_t *counts,
                       uint32_t thread_blocks);
/* Lists the pairs within a query's limit. If the queries are the block's rows, either's limit
 * counts. */
void farout_int8_list(const struct int8_block *block, const struct query_set *set,
                      struct tile_range range, const struct pair_list *list);
/* Enters the listed pairs in the heaps, and lowers the limits. It does nothing if a region
 * overflowed. */
void farout_int8_enter(const struct int8_block *block, const struct query_set *set,
                       const struct goal *goal, const struct pair_list *list);

/* Each lists some members, in order, and writes their number to `*kept`: the places that have a
 * row; those of the `count` listed so far with fewer than `needed` in `counts`; and the records
 * that the goal admits, once rescored. */
void farout_int8_keep_rows(const struct int8_block *block, uint32_t *members, uint32_t *kept);
void farout_int8_keep_sparse(const struct int8_block *block, uint32_t *members, uint32_t count,
                             const uint32_t *counts, uint32_t needed, uint32_t *kept);
void farout_int8_keep_admitted(const struct int8_block *block, uint32_t *members,
                               const struct queries *records, const struct goal *goal,
                               uint32_t *kept);

/* Starts the records `into` from an even sample of the `suspect_count` suspects, as device.h's
 * `fetch` does; or from every place if `suspects` is NULL. */
void farout_int8_fetch(const struct int8_block *block, const uint32_t *suspects,
                       size_t suspect_count, size_t sample, size_t first,
                       const struct queries *into);
/* Fills the heaps of a join, which has just been started, with `bound`, and sets its limits. */
void farout_int8_bound_all(const struct int8_block *block, const struct query_set *set,
                           double bound);
/* Scores and sorts some records, and copies them without their values: those that `members` lists,
 * or the first ones if it is NULL. */
void farout_int8_finish(const struct int8_block *block, const struct queries *records,
                        const uint32_t *members, const struct goal *goal,
                        const struct queries *into);

#ifdef __cplusplus
}
#endif

#endif
