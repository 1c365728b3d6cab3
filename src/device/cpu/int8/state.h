/* The state of the CPU's int8 search, for rows so wide that no cell can be ruled out.
 *
 * Cells only put the likeliest neighbours first, so that a query which will miss the goal does so
 * early. A block's rows stay where they were read, at their "positions". Their codes are copied
 * into panels, cell by cell, and an index into those is a "place". Each cell starts a panel. */
#ifndef FAROUT_DEVICE_CPU_INT8_STATE_H
#define FAROUT_DEVICE_CPU_INT8_STATE_H

#include "device/cpu/int8/kernels.h"
#include "device/device.h"

#include <stdatomic.h>

enum { MOST_CELLS = 1 << INDEX_BITS, SAMPLE_PER_CELL = 24 };

#define NO_POSITION UINT32_MAX
#define NO_CELL UINT16_MAX

/* Rows in panels, by place. */
struct panels {
    uint8_t *codes;
    struct int8_row *rows;
    float *steps, *maybe_terms, *surely_terms;
};

/* A row that passed the filter, and whose distance has not been computed. */
struct pending {
    uint32_t place;
    float lower; /* bound, between points */
};

/* A row whose neighbours are being searched for. */
struct probe {
    const int8_t *codes;
    struct int8_row row;
    uint32_t position; /* of a row of the block; NO_POSITION if its values are in its record */
    uint32_t pending;
    atomic_flag lock;
};

/* The probes of one search, and their arrays. */
struct probes {
    struct probe *each;
    _Atomic float *limits;   /* -infinity once the probe needs no more rows */
    double *uppers;          /* a heap of the k least upper bounds, between points */
    struct pending *pending; /* `most_pending` for each */
    struct queries records;  /* with the exact heaps */
};

/* One thread's working space. */
struct int8_scratch {
    struct int8_tile tile;
    int64_t pairs;
    float *point;   /* of `depth` floats, which end in zeros */
    double *values; /* one row */
    int32_t *keys;  /* [query of the tile][cell] */
};

/* Some of the visits of one cell. */
struct cell_task {
    uint32_t cell, first, count;
};

struct int8_cpu {
    struct device base;
    const struct int8_kernels *kernels;
    struct int8_frame frame;
    struct int8_units units;
    size_t depth, row_bytes, most_pending;
    char *memory; /* everything below is carved out of this */
    struct int8_scratch *scratch;
    struct {
        char *values;
        int64_t *rows;
    } slots[2], block;

    /* By position */
    int8_t *codes;
    struct int8_row *rows;
    uint16_t *labels; /* each row's cell */
    bool *cleared;

    /* By place */
    struct panels panels;
    uint32_t *positions;
    uint32_t *suspects; /* the positions of the suspects, in the order of their places */
    bool screened;

    /* By cell */
    size_t cell_count;
    uint32_t *first_panels; /* and then the number of panels */
    uint32_t *cell_counts;  /* of whatever is being sorted by cell */
    struct panels centres;
    float *centre_sums;

    /* For a batch of probes */
    size_t batch_capacity, visit_capacity;
    struct probes probes;
    int8_t *probe_codes;
    uint16_t *routes; /* [probe][rank]: the cells, nearest first */
    uint32_t *live;   /* the probes that go on */
    uint32_t *visits; /* the probes of a round, cell by cell */
    struct cell_task *tasks;

    struct probes joined; /* by place, if the device will join */
};

static inline const void *row_values(const struct int8_cpu *cpu, size_t position)
{
    return cpu->block.values + position * cpu->row_bytes;
}

static inline struct panel panel_at(const struct int8_cpu *cpu, const struct panels *panels,
                                    size_t index, enum int8_test test)
{
    size_t place = index * PANEL_ROWS;
    const float *terms = test == INT8_MAYBE ? panels->maybe_terms : panels->surely_terms;
    return (struct panel){panels->codes + place * cpu->depth, panels->steps + place, terms + place,
                          NULL};
}

static inline size_t cached_panels(const struct int8_cpu *cpu)
{
    return max_size(cpu->kernels->cached_bytes / cpu->depth / PANEL_ROWS, 1);
}

static inline size_t place_count(const struct int8_cpu *cpu)
{
    return (size_t)cpu->first_panels[cpu->cell_count] * PANEL_ROWS;
}

/* Puts a query at `index` in the tile. */
static inline void tile_set(struct int8_tile *tile, size_t index, const int8_t *codes,
                            struct int8_row row, enum int8_test test)
{
    memcpy(tile->codes + index * tile->depth, codes, tile->depth);
    tile->step[index] = row.step;
    tile->term[index] = int8_term(row, test);
    tile->bias[index] = CODE_BIAS * row.sum;
}

static inline void prefetch_bytes(const void *start, size_t bytes)
{
    for (size_t offset = 0; offset < bytes; offset += 64)
        __builtin_prefetch((const char *)start + offset);
}

#endif
