/* Chooses the device that searches for dense units. */
#include "device/units.h"

#include "device/device.h"
#include "job/settings/device.h"

/* The share of the host's time that a GPU saves, as the host still lists and groups. */
#define GPU_SAVING 0.5

farout_status farout_units_charge(struct unit_device *device, size_t bytes, farout_error *error)
{
    size_t used = atomic_fetch_add(&device->used_memory, bytes) + bytes;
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

struct opening {
    struct job *job;
    size_t bytes;
    struct unit_device **device;
};

static farout_status open_kind(const struct opening *opening, enum device_kind kind, int index,
                               farout_error *error)
{
    (void)kind, (void)index;
#ifdef FAROUT_WITH_CUDA
    if (kind == DEVICE_CUDA)
        return farout_cuda_units_open(opening->job, index, opening->device, error);
#endif
#ifdef FAROUT_WITH_OPENCL
    if (kind == DEVICE_OPENCL)
        return farout_opencl_units_open(opening->job, index, opening->device, error);
#endif
    return farout_cpu_units_open(opening->job, opening->device, error);
}

/* "auto" passes over a GPU that would have little room beside the blocks. */
static farout_status open_roomy(void *context, enum device_kind kind, int index,
                                farout_error *error)
{
    const struct opening *opening = context;
    FAROUT_TRY(open_kind(opening, kind, index, error));
    struct unit_device *device = *opening->device;
    if (device->on_host || opening->job->device->kind != DEVICE_AUTO ||
        opening->bytes <= min_size(device->memory_limit / 2, device->most_bytes))
        return FAROUT_OK;
    device->ops->close(device);
    return FAROUT_FAIL_MEMORY(error);
}

farout_status farout_units_open(struct job *job, double core_seconds, size_t bytes,
                                struct unit_device **device, farout_error *error)
{
    return farout_device_choose(job, GPU_SAVING * core_seconds / (double)job->threads, open_roomy,
                                &(struct opening){job, bytes, device}, error);
}
