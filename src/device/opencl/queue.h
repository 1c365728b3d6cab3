/* An in-order OpenCL queue that owns its buffers and kernels. As on a CUDA stream, a failure shows
 * when the queue is next waited for: the first one is kept, and later commands are dropped. */
#ifndef FAROUT_DEVICE_OPENCL_QUEUE_H
#define FAROUT_DEVICE_OPENCL_QUEUE_H

#include "device/opencl/handle.h"

enum { MOST_BUFFERS = 48, MOST_KERNELS = 24 };

/* A queue that is zeroed and not opened allocates nothing, and only adds up its buffers' sizes. */
struct opencl_queue {
    const struct opencl_handle *handle;
    cl_command_queue commands;
    cl_int failure;
    size_t bytes, largest; /* of its buffers */
    size_t group_limit;    /* of all its kernels */

    size_t buffer_count, kernel_count;
    cl_mem buffers[MOST_BUFFERS];
    cl_kernel kernels[MOST_KERNELS];
    cl_mem pinned;
    char *pinned_memory;
    struct budget *budget;
    size_t pinned_bytes;
};

/* Close the queue whether or not this succeeds. Closing waits for it. */
farout_status farout_queue_open(struct opencl_queue *queue, const struct opencl_handle *handle,
                                farout_error *error);
void farout_queue_close(struct opencl_queue *queue);

cl_mem farout_queue_buffer(struct opencl_queue *queue, size_t bytes);
/* Whether the device can hold the buffers that were measured. The second says why not. */
bool farout_queue_fits(const struct opencl_queue *measured, const struct opencl_handle *handle);
farout_status farout_queue_check_fit(const struct opencl_queue *measured,
                                     const struct opencl_handle *handle, farout_error *error);
/* Sets `pinned_memory`, which the device can copy while it computes. Once for each queue. */
farout_status farout_queue_pin(struct opencl_queue *queue, struct budget *budget, size_t bytes,
                               farout_error *error);

cl_kernel farout_queue_kernel(struct opencl_queue *queue, cl_program program, const char *name);

struct argument {
    size_t size;
    const void *value;
};

#define ARGUMENT(value) ((struct argument){sizeof(value), &(value)})

/* Runs `groups` work-groups of `items` each. The arguments end with a size of 0. */
void farout_queue_run(struct opencl_queue *queue, cl_kernel kernel, size_t groups, size_t items,
                      const struct argument *arguments);

/* Sets each 32-bit word of the first `bytes`, a multiple of 4. */
void farout_queue_fill(struct opencl_queue *queue, cl_mem buffer, size_t bytes, cl_uint word);
void farout_queue_copy(struct opencl_queue *queue, cl_mem to, cl_mem from, size_t bytes);
/* These two return once the host's memory may be used. */
void farout_queue_write(struct opencl_queue *queue, cl_mem to, size_t offset, const void *from,
                        size_t bytes);
void farout_queue_read(struct opencl_queue *queue, void *to, cl_mem from, size_t offset,
                       size_t bytes);

/* The same from the start of a buffer. */
static inline void queue_send(struct opencl_queue *queue, cl_mem to, const void *from, size_t bytes)
{
    farout_queue_write(queue, to, 0, from, bytes);
}

static inline void queue_receive(struct opencl_queue *queue, void *to, cl_mem from, size_t bytes)
{
    farout_queue_read(queue, to, from, 0, bytes);
}

/* These two only queue the copy, which saves a round trip to the device. The host's memory must
 * outlive the queue, and be left alone until a later command has been waited for. */
void farout_queue_start_send(struct opencl_queue *queue, cl_mem to, const void *from, size_t bytes);
void farout_queue_start_read(struct opencl_queue *queue, void *to, cl_mem from, size_t offset,
                             size_t bytes);

/* Has later commands wait on the device for all that `other` has queued so far. */
void farout_queue_follow(struct opencl_queue *queue, const struct opencl_queue *other);

/* Waits for all the commands, and reports the first that failed. */
farout_status farout_queue_wait(struct opencl_queue *queue, const char *doing, farout_error *error);

#endif
