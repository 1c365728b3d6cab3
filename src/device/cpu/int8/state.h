/* The state of the CPU's int8 search, for rows so wide that no cell can be ruled out.
 *
 * Cells only put the likeliest neighbours first, so that a query which will miss the goal does so
 * early. A block's rows stay where they were read, at their "positions". Their codes are copied
 * into panels, cell by cell, and an index into those is a "place". Each cell starts a panel,
 * unless the device will join. */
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
    size_t depth; /* the rows' own, or that of a prefix */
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
    const struct int8_kernels *kernels;
    int64_t pairs;
    float *point;   /* PRODUCT_ROWS of `depth` floats, which end in zeros */
    double *values; /* one row, and EXACT_GROUP more if the device divides */
    int32_t *keys;  /* [query of the tile][cell] */
};

/* Some of the visits of one cell. */
struct cell_task {
    uint32_t cell, first, count;
};

/* The working space of prefix.h. */
struct components {
    size_t count, sample_rows; /* 0 if there is none */
    size_t depth; /* that was chosen for every block, which may be the rows' own; 0 until then */
    float *sample, *moments;
    float *vectors; /* [component][column] */
    float *axes;    /* the same, [column][component] */

    /* The prefixes of a batch of probes, unless the device will join */
    int8_t *probe_codes;
    struct int8_row *probe_rows;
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
    double *lengths;  /* if the device divides */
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
    struct components components;
};

static inline const void *row_values(const struct int8_cpu *cpu, size_t position)
{
    return cpu->block.values + position * cpu->row_bytes;
}

/* Writes a row as the metric takes it. */
static inline void widen_row(const struct int8_cpu *cpu, size_t position, double *to)
{
    if (cpu->base.divides)
        cpu->kernels->divide(row_values(cpu, position), cpu->base.columns, cpu->lengths[position],
                             to);
    else
        values_to_doubles(row_values(cpu, position), cpu->base.type, cpu->base.columns, to);
}

static inline void make_point(const struct int8_cpu *cpu, size_t position,
                              struct int8_scratch *scratch, float *point)
{
    if (cpu->base.divides) {
        widen_row(cpu, position, scratch->values);
        cpu->kernels->point(scratch->values, FAROUT_FLOAT64, cpu->frame, cpu->base.columns, point);
    } else {
        cpu->kernels->point(row_values(cpu, position), cpu->base.type, cpu->frame,
                            cpu->base.columns, point);
    }
}

/* Where a row's first four codes are. The next four are 4 * STRIP_ROWS further on. */
static inline uint8_t *panel_codes(const struct panels *panels, size_t place)
{
    size_t lane = place % STRIP_ROWS;
    return panels->codes + (place - lane) * panels->depth + 4 * lane;
}

static inline struct panel panel_at(const struct panels *panels, size_t index, enum int8_test test)
{
    size_t place = index * PANEL_ROWS;
    const float *terms = test == INT8_MAYBE ? panels->maybe_terms : panels->surely_terms;
    return (struct panel){panels->codes + place * panels->depth, panels->steps + place,
                          terms + place, NULL};
}

static inline size_t cached_panels(const struct int8_cpu *cpu)
{
    return max_size(cpu->kernels->cached_bytes / cpu->panels.depth / PANEL_ROWS, 1);
}

static inline size_t place_count(const struct int8_cpu *cpu)
{
    return (size_t)cpu->first_panels[cpu->cell_count] * PANEL_ROWS;
}

/* Puts a query at `index` in the tile; the first, all but its codes. */
static inline void tile_set_row(struct int8_tile *tile, size_t index, struct int8_row row,
                                enum int8_test test)
{
    tile->step[index] = row.step;
    tile->term[index] = int8_term(row, test);
    tile->bias[index] = CODE_BIAS * row.sum;
}

static inline void tile_set(struct int8_tile *tile, size_t index, const int8_t *codes,
                            struct int8_row row, enum int8_test test)
{
    memcpy(tile->codes + index * tile->depth, codes, tile->depth);
    tile_set_row(tile, index, row, test);
}

static inline void prefetch_bytes(const void *start, size_t bytes)
{
    for (size_t offset = 0; offset < bytes; offset += 64)
        __builtin_prefetch((const char *)start + offset);
}

#endif
