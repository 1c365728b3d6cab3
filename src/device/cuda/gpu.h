/* The state of the CUDA back end, and the steps that its files share. */
#ifndef FAROUT_DEVICE_CUDA_GPU_H
#define FAROUT_DEVICE_CUDA_GPU_H

#include "device/cuda/card.h"
#include "device/cuda/kernels.h"

enum {
    /* Splitting aims at this many cells, within these sizes. Each trip has a fixed cost, so large
     * cells are quicker. One may be 2.25 times as large as the aim. */
    CELLS_PER_BLOCK = 64,
    LEAST_CELL_ROWS = 2048,
    MOST_CELL_ROWS = 28672,
    SPARE_CELLS = 4,         /* room for this many times as many, as splits are uneven */
    NEIGHBOURHOOD_ROWS = 256 /* within a cell, runs of about this many rows are close together */
};

/* Consecutive places, on their way to being a cell. */
struct run {
    uint32_t first, count;
    bool stuck; /* k-means cannot split it */
};

struct gpu {
    struct device base;
    struct card card;
    struct upload upload;
    size_t row_bytes;

    /* On the host, for grouping */
    char *host_memory;
    struct run *runs, *next_runs;
    struct part *host_parts;
    uint32_t *host_counts;
    struct cell *host_cells;
    char *host_sample;
    double *host_origin;

    /* On the device; all carved out of `memory` */
    char *memory;
    struct {
        char *values;
        int64_t *rows;
    } slots[2];
    size_t cell_rows, cell_capacity, child_capacity;
    struct block block;
    struct level level;
    uint32_t *spare;       /* for reordering; after a screen, the suspects' places */
    uint32_t *suspects[2]; /* a bit for each place; and room for the next screen's */
    struct batch batch;
    size_t batch_capacity, route_capacity;
};

static inline farout_status farout_cuda_status(const struct gpu *gpu, cudaError_t result,
                                               const char *doing, farout_error *error)
{
    return farout_card_status(&gpu->card, result, doing, error);
}

/* Copies in either direction after the kernels queued so far, waits, and reports their errors. */
farout_status farout_cuda_copy(const struct gpu *gpu, void *to, const void *from, size_t bytes,
                               farout_error *error);
/* Waits for the kernels and reads their counters. */
farout_status farout_cuda_counters(struct gpu *gpu, struct counters *counters, farout_error *error);

/* group.c */
farout_status farout_cuda_group(struct device *device, size_t slot, size_t count,
                                farout_error *error);

/* search.c */
farout_status farout_cuda_screen(struct device *device, const struct goal *goal,
                                 farout_error *error);
farout_status farout_cuda_fetch(struct device *device, size_t sample, size_t first,
                                const struct queries *into, farout_error *error);
farout_status farout_cuda_tighten(struct device *device, const struct queries *queries,
                                  const struct goal *goal, size_t reach, farout_error *error);

#endif
