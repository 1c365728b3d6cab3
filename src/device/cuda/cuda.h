/* The state of the CUDA back end, and the steps that its files share. */
#ifndef FAROUT_DEVICE_CUDA_CUDA_H
#define FAROUT_DEVICE_CUDA_CUDA_H

#include "device/cuda/handle.h"
#include "device/gpu/gpu.h"

struct cuda {
    struct gpu gpu;
    struct cuda_handle handle;
    struct upload upload;

    /* On the host, for grouping */
    char *host_memory;
    struct cell *host_cells;
    char *host_sample;
    double *host_origin;
    void *pinned_records; /* the caller's */

    /* On the device; all carved out of `memory` */
    char *memory;
    struct cuda_slot slots[2];
    struct block block;
    struct level level;
    uint32_t *spare;       /* for reordering; after a screen, the suspects' places */
    uint32_t *suspects[2]; /* a bit for each place; and room for the next screen's */
    struct batch batch;
};

/* Copies in either direction after the kernels queued so far, waits, and reports their errors. */
farout_status farout_cuda_copy(const struct cuda *cuda, void *to, const void *from, size_t bytes,
                               farout_error *error);
/* Waits for the kernels and reads their counters. */
farout_status farout_cuda_counters(struct cuda *cuda, struct counters *counters,
                                   farout_error *error);

/* group.c and search.c */
extern const struct grouping_steps farout_cuda_grouping;
extern const struct searching_steps farout_cuda_searching;

farout_status farout_cuda_fetch(struct device *device, size_t sample, size_t first,
                                const struct queries *into, farout_error *error);

#endif
