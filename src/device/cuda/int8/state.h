/* The state of the CUDA int8 search, for rows so wide that no cell can be ruled out. */
#ifndef FAROUT_DEVICE_CUDA_INT8_STATE_H
#define FAROUT_DEVICE_CUDA_INT8_STATE_H

#include "device/cuda/handle.h"
#include "device/cuda/int8/kernels.h"

struct int8_cuda {
    struct device base;
    struct cuda_handle handle;
    struct upload upload;
    struct goal joined_goal;
    size_t batch_capacity;
    struct queries host_results; /* a batch of records without their values */

    /* On the device; all carved out of `memory` */
    char *memory;
    struct cuda_slot slots[2];
    struct int8_block block;
    double *centre;
    uint32_t *suspects;     /* their places, ascending */
    uint32_t *counts;       /* by place, for a screen */
    struct query_set batch; /* in a join, its records are the block's, by place */
    uint32_t *members;      /* of the batch */
    struct queries results; /* as `host_results` */
    struct pair_list list;
    uint32_t *kept;

    double host_centre[];
};

/* Copies in either direction after the kernels queued so far, waits, and reports their errors. With
 * no bytes it only waits. */
static inline farout_status int8_copy(const struct int8_cuda *cuda, void *to, const void *from,
                                      size_t bytes, farout_error *error)
{
    FAROUT_TRY(farout_cuda_copy_on(&cuda->handle, cuda->block.stream, to, from, bytes, error));
    return farout_monitor_check(cuda->base.job->monitor, error);
}

/* The count that the last selecting kernel wrote. */
static inline farout_status read_kept(const struct int8_cuda *cuda, size_t *count,
                                      farout_error *error)
{
    uint32_t kept = 0;
    FAROUT_TRY(int8_copy(cuda, &kept, cuda->kept, sizeof kept, error));
    *count = kept;
    return FAROUT_OK;
}

/* search.c. device/device.h describes them. */
farout_status farout_cuda_int8_screen(struct device *device, const struct goal *goal,
                                      farout_error *error);
farout_status farout_cuda_int8_tighten(struct device *device, const struct queries *queries,
                                       const struct goal *goal, size_t reach, farout_error *error);
farout_status farout_cuda_int8_join(struct device *device, const struct goal *goal,
                                    farout_error *error);

#endif
