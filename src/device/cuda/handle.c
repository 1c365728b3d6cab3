/* Lists and starts CUDA GPUs, and turns their failures into messages. */
#include "device/cuda/handle.h"

#include "device/gpu/drivers.h"

farout_status farout_cuda_status(const struct cuda_handle *handle, cudaError_t result,
                                 const char *doing, farout_error *error)
{
    if (result == cudaSuccess)
        return FAROUT_OK;
    (void)cudaGetLastError(); /* so that a later run does not inherit it */
    return FAROUT_FAIL(error, FAROUT_ERROR_DEVICE, "cuda:%d failed while %s: %s", handle->index,
                       doing, cudaGetErrorString(result));
}

farout_status farout_cuda_copy_on(const struct cuda_handle *handle, cudaStream_t stream, void *to,
                                  const void *from, size_t bytes, farout_error *error)
{
    cudaError_t result = cudaGetLastError();
    if (result == cudaSuccess && bytes > 0)
        result = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
    if (result == cudaSuccess)
        result = cudaStreamSynchronize(stream);
    return farout_cuda_status(handle, result, "searching", error);
}

farout_status farout_cuda_allocate(const struct cuda_handle *handle, size_t bytes, char **memory,
                                   farout_error *error)
{
    if (bytes > handle->memory_limit)
        return FAROUT_FAIL(error, FAROUT_ERROR_MEMORY, TOO_LITTLE_DEVICE_MEMORY,
                           handle->memory_limit / KIB, "cuda", handle->index, bytes / KIB + 1);
    cudaError_t result = cudaMalloc((void **)memory, bytes);
    if (result == cudaErrorMemoryAllocation) /* another process has taken what was free */
        farout_budget_device_refused(handle->budget, bytes);
    return farout_cuda_status(handle, result, "allocating memory", error);
}

static const char *explain(cudaError_t result)
{
    (void)cudaGetLastError();
    int version = 0;
    if (result == cudaErrorInsufficientDriver)
        return cudaDriverGetVersion(&version) == cudaSuccess && version > 0
                   ? "its driver is too old for this build's CUDA; update it, or build with an "
                     "older nvcc"
                   : "no NVIDIA driver is installed";
    if (result == cudaErrorInvalidDevice)
        return "there is no such GPU; `farout devices` lists them";
    return cudaGetErrorString(result);
}

/* NULL if the GPU can be used, and otherwise the reason. */
static const char *inspect(int index, struct cudaDeviceProp *properties)
{
    if (farout_drivers_inherited())
        return FORKED_MESSAGE;
    cudaError_t result = cudaGetDeviceProperties(properties, index);
    if (result == cudaSuccess || result == cudaErrorInvalidDevice)
        farout_drivers_started();
    if (result != cudaSuccess)
        return explain(result);
    if (properties->major * 10 + properties->minor < 75)
        return "its compute capability is below 7.5";
    return NULL;
}

/* An integrated GPU shares the CPU's memory, so a multiprocessor is worth only about two cores. Any
 * other trouble shows when the GPU is started. */
const char *farout_cuda_objection(const struct job *job)
{
    struct cudaDeviceProp properties;
    if (inspect(0, &properties))
        return farout_drivers_have_file(NVIDIA_FILES) ? NULL : NO_GPU;
    return properties.integrated && 2 * (size_t)properties.multiProcessorCount < job->threads
               ? INTEGRATED
               : NULL;
}

farout_status farout_cuda_start(struct cuda_handle *handle, int index, const struct job *job,
                                farout_error *error)
{
    struct cudaDeviceProp properties;
    const char *problem = inspect(index, &properties);
    size_t unused = 0, total = 0;
    cudaError_t result;
    if (!problem && ((result = cudaSetDevice(index)) || (result = farout_cuda_check_code()) ||
                     (result = cudaMemGetInfo(&unused, &total))))
        problem = explain(result);
    if (problem)
        return FAROUT_FAIL(error, FAROUT_ERROR_DEVICE, "cannot use cuda:%d: %s", index, problem);

    if (!job->device->memory)
        unused = min_size(unused, comm_gpu_part(job->comm, total));
    size_t asked = farout_budget_device_ceiling(job->budget);
    if (job->device->memory)
        asked = min_size(asked, job->device->memory);
    *handle = (struct cuda_handle){
        .index = index,
        .budget = job->budget,
        .processors = (size_t)properties.multiProcessorCount,
        .memory_limit = min_size(asked, unused - min_size(unused / 4, DRIVER_RESERVE))};
    snprintf(handle->name, sizeof handle->name, "cuda:%d (%.100s)", index, properties.name);
    return FAROUT_OK;
}

void farout_cuda_list(farout_device_fn *callback, void *context)
{
    if (farout_drivers_inherited()) {
        callback(context, "cuda", 0, FORKED_MESSAGE);
        return;
    }
    int count = 0;
    cudaError_t result = cudaGetDeviceCount(&count);
    if (result != cudaSuccess || count == 0)
        callback(context, "cuda", 0, explain(result == cudaSuccess ? cudaErrorNoDevice : result));
    for (int index = 0; result == cudaSuccess && index < count; index++) {
        char name[32], description[160];
        snprintf(name, sizeof name, "cuda:%d", index);
        struct cudaDeviceProp properties;
        const char *problem = inspect(index, &properties);
        if (!problem)
            snprintf(description, sizeof description, "%.100s, %zu MiB, compute capability %d.%d",
                     properties.name, properties.totalGlobalMem / MIB, properties.major,
                     properties.minor);
        callback(context, name, !problem, problem ? problem : description);
    }
}
