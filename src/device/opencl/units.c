/* The search for dense units on an OpenCL device. Each lane has a queue and kernels of its own. */
#include "device/gpu/gpu.h"
#include "device/opencl/queue.h"

#include <stdlib.h>

#define DOING "finding dense units"

enum { GROUP_ITEMS = 64 };

extern const char farout_opencl_units[];

struct opencl_lane {
    struct opencl_queue queue;
    cl_mem words;
    cl_kernel kernels[UNIT_KERNELS];
};

struct unit_opencl {
    struct unit_device base;
    struct opencl_handle handle;
    cl_program program;
    struct opencl_queue queue; /* owns the blocks */
    cl_mem blocks[UNIT_BLOCKS];
    struct opencl_lane lanes[MOST_GPU_LANES];
};

static struct opencl_lane *own_lane(struct unit_device *device, struct unit_lane lane)
{
    return &((struct unit_opencl *)device)->lanes[lane.index];
}

static farout_status share(struct unit_device *device, enum unit_block block, const void *content,
                           size_t bytes, farout_error *error)
{
    struct unit_opencl *opencl = (struct unit_opencl *)device;
    FAROUT_TRY(farout_gpu_units_charge(device, bytes, error));
    opencl->blocks[block] = farout_queue_buffer(&opencl->queue, bytes);
    farout_queue_write(&opencl->queue, opencl->blocks[block], 0, content, bytes);
    return farout_queue_wait(&opencl->queue, DOING, error);
}

static farout_status open_lane(struct unit_device *device, struct unit_lane lane, size_t words,
                               farout_error *error)
{
    const struct unit_opencl *opencl = (const struct unit_opencl *)device;
    struct opencl_lane *own = own_lane(device, lane);
    FAROUT_TRY(farout_gpu_units_charge(device, words * sizeof(cl_uint), error));
    FAROUT_TRY(farout_queue_open(&own->queue, &opencl->handle, error));
    own->words = farout_queue_buffer(&own->queue, words * sizeof(cl_uint));
    own->kernels[KERNEL_WALK] = farout_queue_kernel(&own->queue, opencl->program, "walk_kernel");
    own->kernels[KERNEL_HASH] = farout_queue_kernel(&own->queue, opencl->program, "hash_kernel");
    return farout_queue_wait(&own->queue, "starting", error);
}

static farout_status clear(struct unit_device *device, struct unit_lane lane, size_t first,
                           size_t count, farout_error *error)
{
    enum { MOST_WORDS = 1 << 28 }; /* so that no driver's 32-bit count of bytes can overflow */
    struct opencl_lane *own = own_lane(device, lane);
    const cl_uint zero = 0;
    for (size_t done = 0; done < count && !own->queue.failure; done += MOST_WORDS)
        own->queue.failure = farout_cl.EnqueueFillBuffer(
            own->queue.commands, own->words, &zero, sizeof zero, (first + done) * sizeof zero,
            min_size(count - done, MOST_WORDS) * sizeof zero, 0, NULL, NULL);
    return farout_queue_wait(&own->queue, DOING, error);
}

static farout_status send(struct unit_device *device, struct unit_lane lane, size_t first,
                          size_t count, farout_error *error)
{
    struct opencl_lane *own = own_lane(device, lane);
    farout_queue_write(&own->queue, own->words, first * sizeof(cl_uint), lane.host + first,
                       count * sizeof(cl_uint));
    return farout_queue_wait(&own->queue, DOING, error);
}

static farout_status run(struct unit_device *device, struct unit_lane lane, enum unit_kernel kernel,
                         uint32_t threads, farout_error *error)
{
    const cl_mem *blocks = ((const struct unit_opencl *)device)->blocks;
    struct opencl_lane *own = own_lane(device, lane);
    size_t items = min_size(GROUP_ITEMS, own->queue.group_limit);
    const struct argument arguments[] = {ARGUMENT(blocks[BLOCK_RANKS]),
                                         ARGUMENT(blocks[BLOCK_CHUNKS]),
                                         ARGUMENT(own->words),
                                         ARGUMENT(threads),
                                         {0}};
    farout_queue_run(&own->queue, own->kernels[kernel], divide_up(threads, items), items,
                     arguments);
    return farout_queue_wait(&own->queue, DOING, error);
}

static farout_status fetch(struct unit_device *device, struct unit_lane lane, size_t first,
                           size_t count, size_t to, farout_error *error)
{
    struct opencl_lane *own = own_lane(device, lane);
    farout_queue_read(&own->queue, lane.host + to, own->words, first * sizeof(cl_uint),
                      count * sizeof(cl_uint));
    return farout_queue_wait(&own->queue, DOING, error);
}

static void close_opencl(struct unit_device *device)
{
    struct unit_opencl *opencl = (struct unit_opencl *)device;
    for (size_t i = 0; i < MOST_GPU_LANES; i++)
        farout_queue_close(&opencl->lanes[i].queue);
    farout_queue_close(&opencl->queue);
    free(opencl);
}

static const struct unit_ops OPS = {share, open_lane, clear, send, run, fetch, close_opencl};

static farout_status start(struct unit_opencl *opencl, const struct job *job, int index,
                           farout_error *error)
{
    struct opencl_handle *handle = &opencl->handle;
    FAROUT_TRY(farout_opencl_start(handle, index, job, error));
    FAROUT_TRY(farout_opencl_program(handle, farout_opencl_units, "", &opencl->program, error));
    farout_gpu_units_init(&opencl->base, &OPS, handle->name, handle->processors);
    opencl->base.memory_limit = handle->memory_limit;
    opencl->base.most_bytes = handle->buffer_limit;
    return farout_queue_open(&opencl->queue, handle, error);
}

farout_status farout_opencl_open_units(struct job *job, int index, struct unit_device **device,
                                       farout_error *error)
{
    struct unit_opencl *opencl = calloc(1, sizeof *opencl);
    if (!opencl)
        return FAROUT_FAIL_MEMORY(error);
    farout_status status = start(opencl, job, index, error);
    if (status == FAROUT_OK)
        *device = &opencl->base;
    else
        close_opencl(&opencl->base);
    return status;
}
