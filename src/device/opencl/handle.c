/* Lists and starts OpenCL devices, and turns their failures into messages. */
#include "device/opencl/handle.h"

#include <pthread.h>
#include <stdlib.h>

enum { MOST_PLATFORMS = 16, MOST_DEVICES = 64 };

static struct {
    pthread_mutex_t lock; /* for the contexts */
    bool loaded;
    size_t count;
    cl_device_id devices[MOST_DEVICES]; /* GPUs with memory of their own, other GPUs, the rest */
    cl_context contexts[MOST_DEVICES];
} found = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* An integer property of any width, or 0. Hosts are little-endian. */
static size_t number_of(cl_device_id device, cl_device_info property)
{
    cl_ulong value = 0;
    farout_cl.GetDeviceInfo(device, property, sizeof value, &value, NULL);
    return value;
}

void farout_opencl_text(cl_device_id device, cl_device_info property, char *text, size_t size)
{
    if (farout_cl.GetDeviceInfo(device, property, size, text, NULL) != CL_SUCCESS)
        *text = 0;
}

bool farout_opencl_has(cl_device_id device, const char *extension)
{
    char extensions[16384];
    farout_opencl_text(device, CL_DEVICE_EXTENSIONS, extensions, sizeof extensions);
    return strstr(extensions, extension) != NULL;
}

enum rank { DISCRETE_GPU, INTEGRATED_GPU, OTHER_DEVICE, RANKS };

static enum rank rank_of(cl_device_id device)
{
    size_t type = number_of(device, CL_DEVICE_TYPE);
    if (!(type & CL_DEVICE_TYPE_GPU) || (type & CL_DEVICE_TYPE_CPU))
        return OTHER_DEVICE;
    return number_of(device, CL_DEVICE_HOST_UNIFIED_MEMORY) ? INTEGRATED_GPU : DISCRETE_GPU;
}

static void find_devices(void)
{
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    found.loaded = farout_opencl_load();
    if (!found.loaded || farout_cl.GetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count))
        return;
    farout_drivers_started();
    cl_device_id devices[MOST_DEVICES];
    size_t count = 0;
    for (size_t i = 0; i < min_size(platform_count, MOST_PLATFORMS) && count < MOST_DEVICES; i++) {
        cl_uint more;
        if (farout_cl.GetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, MOST_DEVICES - count,
                                   devices + count, &more) == CL_SUCCESS)
            count = min_size(count + more, MOST_DEVICES);
    }
    for (enum rank rank = 0; rank < RANKS; rank++)
        for (size_t i = 0; i < count; i++)
            if (rank_of(devices[i]) == rank)
                found.devices[found.count++] = devices[i];
}

static void start_drivers(void)
{
    struct signal_handlers handlers;
    farout_handlers_save(&handlers);
    find_devices();
    farout_handlers_restore(&handlers);
}

/* NULL if there are devices, and otherwise the reason. */
static const char *find_devices_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (farout_drivers_inherited())
        return FORKED_MESSAGE;
    pthread_once(&once, start_drivers);
    if (!found.loaded)
        return "OpenCL is not installed (there is no libOpenCL.so.1)";
    return found.count ? NULL : "no OpenCL driver finds a device";
}

/* NULL if the device can be used, and otherwise the reason. */
static const char *inspect(cl_device_id device)
{
    char version[256], profile[64];
    farout_opencl_text(device, CL_DEVICE_OPENCL_C_VERSION, version, sizeof version);
    farout_opencl_text(device, CL_DEVICE_PROFILE, profile, sizeof profile);
    if (strverscmp(version, "OpenCL C 1.2") < 0)
        return "it does not run OpenCL C 1.2";
    if (!number_of(device, CL_DEVICE_AVAILABLE) || !number_of(device, CL_DEVICE_COMPILER_AVAILABLE))
        return "it is not available, or has no compiler";
    if (strcmp(profile, "FULL_PROFILE") != 0)
        return "it has only the embedded profile, whose arithmetic is too loose";
    return number_of(device, CL_DEVICE_ENDIAN_LITTLE) ? NULL : "it is big-endian";
}

static bool has_float64(cl_device_id device)
{
    const char *allowed = getenv("FAROUT_OPENCL_FLOAT64");
    return farout_opencl_has(device, "cl_khr_fp64") && !(allowed && strcmp(allowed, "no") == 0);
}

static const char *explain(cl_int result)
{
    switch (result) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
        return "its memory ran out";
    case CL_OUT_OF_RESOURCES:
        return "its resources ran out";
    case CL_OUT_OF_HOST_MEMORY:
        return "the host's memory ran out";
    case CL_DEVICE_NOT_AVAILABLE:
        return "it is no longer available";
    default:
        return "the driver refused";
    }
}

farout_status farout_opencl_status(const struct opencl_handle *handle, cl_int result,
                                   const char *doing, farout_error *error)
{
    if (result == CL_SUCCESS)
        return FAROUT_OK;
    if (result == CL_MEM_OBJECT_ALLOCATION_FAILURE)
        farout_budget_device_refused(handle->budget, handle->memory_limit);
    return FAROUT_FAIL(error, FAROUT_ERROR_DEVICE,
                       "opencl:%d failed while %s: %s (OpenCL error %d)", handle->index, doing,
                       explain(result), result);
}

/* OpenCL does not say how much memory is free. Memory that a device shares with the host is charged
 * to no budget, so by default it is limited to the size of the host's budget. */
static size_t memory_limit_of(cl_device_id device, const struct job *job)
{
    size_t total = number_of(device, CL_DEVICE_GLOBAL_MEM_SIZE);
    size_t limit = total - min_size(total / 4, max_size(total / 10, DRIVER_RESERVE));
    if (job->device->memory)
        return min_size(limit, job->device->memory);
    if (number_of(device, CL_DEVICE_HOST_UNIFIED_MEMORY))
        return min_size(limit / 2, max_size(farout_budget_limit(job->budget), 64 * MIB));
    return limit;
}

farout_status farout_opencl_start(struct opencl_handle *handle, int index, const struct job *job,
                                  farout_error *error)
{
    const char *problem = find_devices_once();
    if (!problem)
        problem = (size_t)index < found.count
                      ? inspect(found.devices[index])
                      : "there is no such device; `farout devices` lists them";
    if (problem)
        return FAROUT_FAIL(error, FAROUT_ERROR_DEVICE, "cannot use opencl:%d: %s", index, problem);

    cl_device_id device = found.devices[index];
    size_t item_limits[8] = {0};
    farout_cl.GetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof item_limits, item_limits,
                            NULL);
    *handle = (struct opencl_handle){
        .index = index,
        .device = device,
        .processors = number_of(device, CL_DEVICE_MAX_COMPUTE_UNITS),
        .group_limit = min_size(number_of(device, CL_DEVICE_MAX_WORK_GROUP_SIZE), item_limits[0]),
        .local_limit = number_of(device, CL_DEVICE_LOCAL_MEM_SIZE),
        .budget = job->budget,
        .memory_limit =
            min_size(memory_limit_of(device, job), farout_budget_device_ceiling(job->budget)),
        .buffer_limit = number_of(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        .has_float64 = has_float64(device),
        .is_cpu = number_of(device, CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU};
    char name[256];
    farout_opencl_text(device, CL_DEVICE_NAME, name, sizeof name);
    snprintf(handle->name, sizeof handle->name, "opencl:%d (%.100s)", index, name);

    cl_int result = CL_SUCCESS;
    pthread_mutex_lock(&found.lock);
    if (!found.contexts[index])
        found.contexts[index] = farout_cl.CreateContext(NULL, 1, &device, NULL, NULL, &result);
    handle->context = found.contexts[index];
    pthread_mutex_unlock(&found.lock);
    return farout_opencl_status(handle, result, "starting", error);
}

const char *farout_opencl_objection(const struct job *job)
{
    (void)job;
    if (!farout_drivers_have_file(GPU_FILES) || find_devices_once() ||
        rank_of(found.devices[0]) == OTHER_DEVICE)
        return NO_GPU;
    return rank_of(found.devices[0]) == INTEGRATED_GPU ? INTEGRATED : NULL;
}

void farout_opencl_list(farout_device_fn *callback, void *context)
{
    static const char *const KINDS[RANKS] = {"GPU", "integrated GPU", "not a GPU"};
    const char *absence = find_devices_once();
    if (absence)
        callback(context, "opencl", 0, absence);
    for (size_t index = 0; !absence && index < found.count; index++) {
        cl_device_id device = found.devices[index];
        const char *problem = inspect(device);
        char name[32], model[256], description[200];
        snprintf(name, sizeof name, "opencl:%zu", index);
        farout_opencl_text(device, CL_DEVICE_NAME, model, sizeof model);
        snprintf(description, sizeof description, "%.100s, %zu MiB, %s%s", model,
                 number_of(device, CL_DEVICE_GLOBAL_MEM_SIZE) / MIB, KINDS[rank_of(device)],
                 has_float64(device) ? "" : ", no float64");
        callback(context, name, !problem, problem ? problem : description);
    }
}
