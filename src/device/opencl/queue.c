/* Buffers, kernels and commands on one OpenCL queue. */
#include "device/opencl/queue.h"

farout_status farout_queue_open(struct opencl_queue *queue, const struct opencl_handle *handle,
                                farout_error *error)
{
    *queue = (struct opencl_queue){.handle = handle, .group_limit = handle->group_limit};
    queue->commands =
        farout_cl.CreateCommandQueue(handle->context, handle->device, 0, &queue->failure);
    return farout_opencl_status(handle, queue->failure, "starting", error);
}

void farout_queue_close(struct opencl_queue *queue)
{
    if (queue->pinned_bytes)
        farout_budget_refund(queue->budget, queue->pinned_bytes);
    if (queue->commands) {
        if (queue->pinned_memory)
            farout_cl.EnqueueUnmapMemObject(queue->commands, queue->pinned, queue->pinned_memory, 0,
                                            NULL, NULL);
        farout_cl.Finish(queue->commands);
        if (queue->pinned)
            farout_cl.ReleaseMemObject(queue->pinned);
        for (size_t i = 0; i < queue->kernel_count; i++)
            farout_cl.ReleaseKernel(queue->kernels[i]);
        for (size_t i = 0; i < queue->buffer_count; i++)
            farout_cl.ReleaseMemObject(queue->buffers[i]);
        farout_cl.ReleaseCommandQueue(queue->commands);
    }
    *queue = (struct opencl_queue){0};
}

cl_mem farout_queue_buffer(struct opencl_queue *queue, size_t bytes)
{
    bytes = round_up(max_size(bytes, 1), 256);
    queue->bytes += bytes;
    queue->largest = max_size(queue->largest, bytes);
    if (queue->buffer_count == MOST_BUFFERS)
        queue->failure = CL_OUT_OF_RESOURCES;
    if (!queue->commands || queue->failure)
        return NULL;
    cl_mem buffer = farout_cl.CreateBuffer(queue->handle->context, CL_MEM_READ_WRITE, bytes, NULL,
                                           &queue->failure);
    if (queue->failure == CL_OUT_OF_RESOURCES) /* what some drivers report for lack of memory */
        queue->failure = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return buffer ? queue->buffers[queue->buffer_count++] = buffer : NULL;
}

bool farout_queue_fits(const struct opencl_queue *measured, const struct opencl_handle *handle)
{
    return measured->bytes <= handle->memory_limit && measured->largest <= handle->buffer_limit;
}

farout_status farout_queue_check_fit(const struct opencl_queue *measured,
                                     const struct opencl_handle *handle, farout_error *error)
{
    if (measured->bytes > handle->memory_limit)
        return FAROUT_FAIL(error, FAROUT_ERROR_MEMORY, TOO_LITTLE_DEVICE_MEMORY,
                           handle->memory_limit / KIB, "opencl", handle->index,
                           measured->bytes / KIB + 1);
    if (measured->largest > handle->buffer_limit)
        return FAROUT_FAIL(error, FAROUT_ERROR_MEMORY,
                           "opencl:%d allocates at most %zu KiB at a time, and this job needs %zu "
                           "KiB; use --device cpu",
                           handle->index, handle->buffer_limit / KIB, measured->largest / KIB + 1);
    return FAROUT_OK;
}

farout_status farout_queue_pin(struct opencl_queue *queue, struct budget *budget, size_t bytes,
                               farout_error *error)
{
    FAROUT_TRY(farout_budget_charge(budget, bytes, error));
    queue->budget = budget;
    queue->pinned_bytes = bytes;
    cl_int result;
    queue->pinned = farout_cl.CreateBuffer(
        queue->handle->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes, NULL, &result);
    if (queue->pinned)
        queue->pinned_memory = farout_cl.EnqueueMapBuffer(queue->commands, queue->pinned, CL_TRUE,
                                                          CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0,
                                                          NULL, NULL, &result);
    return farout_opencl_status(queue->handle, result, "allocating pinned memory", error);
}

cl_kernel farout_queue_kernel(struct opencl_queue *queue, cl_program program, const char *name)
{
    if (queue->kernel_count == MOST_KERNELS)
        queue->failure = CL_OUT_OF_RESOURCES;
    cl_kernel kernel =
        queue->failure ? NULL : farout_cl.CreateKernel(program, name, &queue->failure);
    if (!kernel)
        return NULL;
    size_t items = 0;
    queue->failure = farout_cl.GetKernelWorkGroupInfo(
        kernel, queue->handle->device, CL_KERNEL_WORK_GROUP_SIZE, sizeof items, &items, NULL);
    queue->group_limit = min_size(queue->group_limit, items);
    return queue->kernels[queue->kernel_count++] = kernel;
}

void farout_queue_run(struct opencl_queue *queue, cl_kernel kernel, size_t groups, size_t items,
                      const struct argument *arguments)
{
    for (cl_uint i = 0; !queue->failure && arguments[i].size; i++)
        queue->failure = farout_cl.SetKernelArg(kernel, i, arguments[i].size, arguments[i].value);
    size_t total = groups * items;
    if (!queue->failure && total)
        queue->failure = farout_cl.EnqueueNDRangeKernel(queue->commands, kernel, 1, NULL, &total,
                                                        &items, 0, NULL, NULL);
}

void farout_queue_fill(struct opencl_queue *queue, cl_mem buffer, size_t bytes, cl_uint word)
{
    if (buffer && !queue->failure && bytes)
        queue->failure = farout_cl.EnqueueFillBuffer(queue->commands, buffer, &word, sizeof word, 0,
                                                     bytes, 0, NULL, NULL);
}

void farout_queue_copy(struct opencl_queue *queue, cl_mem to, cl_mem from, size_t bytes)
{
    if (!queue->failure && bytes)
        queue->failure =
            farout_cl.EnqueueCopyBuffer(queue->commands, from, to, 0, 0, bytes, 0, NULL, NULL);
}

void farout_queue_write(struct opencl_queue *queue, cl_mem to, size_t offset, const void *from,
                        size_t bytes)
{
    if (!queue->failure && bytes)
        queue->failure = farout_cl.EnqueueWriteBuffer(queue->commands, to, CL_TRUE, offset, bytes,
                                                      from, 0, NULL, NULL);
}

void farout_queue_read(struct opencl_queue *queue, void *to, cl_mem from, size_t offset,
                       size_t bytes)
{
    if (!queue->failure && bytes)
        queue->failure = farout_cl.EnqueueReadBuffer(queue->commands, from, CL_TRUE, offset, bytes,
                                                     to, 0, NULL, NULL);
}

void farout_queue_start_send(struct opencl_queue *queue, cl_mem to, const void *from, size_t bytes)
{
    if (!queue->failure && bytes)
        queue->failure = farout_cl.EnqueueWriteBuffer(queue->commands, to, CL_FALSE, 0, bytes, from,
                                                      0, NULL, NULL);
}

void farout_queue_start_read(struct opencl_queue *queue, void *to, cl_mem from, size_t offset,
                             size_t bytes)
{
    if (!queue->failure && bytes)
        queue->failure = farout_cl.EnqueueReadBuffer(queue->commands, from, CL_FALSE, offset, bytes,
                                                     to, 0, NULL, NULL);
}

void farout_queue_follow(struct opencl_queue *queue, const struct opencl_queue *other)
{
    cl_event done = NULL;
    if (!queue->failure)
        queue->failure = farout_cl.EnqueueMarkerWithWaitList(other->commands, 0, NULL, &done);
    if (!queue->failure)
        queue->failure = farout_cl.Flush(other->commands);
    if (!queue->failure)
        queue->failure = farout_cl.EnqueueBarrierWithWaitList(queue->commands, 1, &done, NULL);
    if (done)
        farout_cl.ReleaseEvent(done);
}

farout_status farout_queue_wait(struct opencl_queue *queue, const char *doing, farout_error *error)
{
    if (!queue->failure)
        queue->failure = farout_cl.Finish(queue->commands);
    /* Many drivers allocate a buffer's memory only when it is first used. */
    if (queue->failure == CL_MEM_OBJECT_ALLOCATION_FAILURE && queue->bytes)
        farout_budget_device_refused(queue->handle->budget, queue->bytes);
    return farout_opencl_status(queue->handle, queue->failure, doing, error);
}
