/* Chooses the device that searches for dense units. */
#include "device/units.h"

#include "device/device.h"

/* Starting a GPU takes about a second, and the host still lists the pairs. */
#define GPU_WORTH_SECONDS 3.0

#ifndef FAROUT_WITH_CUDA
farout_status farout_cuda_units_open(struct job *job, int index, struct unit_device **device,
                                     farout_error *error)
{
    struct device *absent;
    *device = NULL;
    return farout_cuda_open(&(struct device){.job = job}, index, &absent, error); /* says why */
}
#endif

#ifndef FAROUT_WITH_OPENCL
farout_status farout_opencl_units_open(struct job *job, int index, struct unit_device **device,
                                       farout_error *error)
{
    struct device *absent;
    *device = NULL;
    return farout_opencl_open(&(struct device){.job = job}, index, &absent, error);
}
#endif

farout_status farout_units_charge(struct unit_device *device, size_t bytes, farout_error *error)
{
    size_t used = device->used_memory += bytes;
    if (bytes > device->most_bytes && used <= device->memory_limit)
        return FAROUT_FAIL(
            error, FAROUT_ERROR_MEMORY,
            "%s allocates at most %zu KiB at a time, and this job needs %zu KiB; use "
            "--device cpu",
            device->name, device->most_bytes / KIB, bytes / KIB + 1);
    if (used > device->memory_limit)
        return FAROUT_FAIL(error, FAROUT_ERROR_MEMORY,
                           "%zu KiB of memory on %s is too little for this job, which needs at "
                           "least %zu KiB; raise --device-memory or use --device cpu",
                           device->memory_limit / KIB, device->name, used / KIB + 1);
    return FAROUT_OK;
}

static bool open_quick_gpu(struct job *job, size_t bytes, struct unit_device **device)
{
    if (farout_cuda_units_open(job, 0, device, NULL) != FAROUT_OK &&
        (!farout_opencl_is_quick() || farout_opencl_units_open(job, 0, device, NULL) != FAROUT_OK))
        return false;
    if (2 * bytes <= (*device)->memory_limit && bytes <= (*device)->most_bytes)
        return true;
    (*device)->ops->close(*device);
    return false;
}

farout_status farout_units_open(struct job *job, double core_seconds, size_t bytes,
                                struct unit_device **device, farout_error *error)
{
    const farout_options *options = job->options;
    if (options->device == DEVICE_CUDA)
        return farout_cuda_units_open(job, options->device_index, device, error);
    if (options->device == DEVICE_OPENCL)
        return farout_opencl_units_open(job, options->device_index, device, error);
    if (options->device == DEVICE_AUTO && core_seconds > GPU_WORTH_SECONDS * (double)job->threads &&
        open_quick_gpu(job, bytes, device))
        return FAROUT_OK;
    return farout_cpu_units_open(job, device, error);
}
