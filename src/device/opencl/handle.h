/* A job's handle on an OpenCL device: finding it, its limits, its programs and its errors.
 *
 * A context and its programs are slow to make, so they last as long as the process. */
#ifndef FAROUT_DEVICE_OPENCL_HANDLE_H
#define FAROUT_DEVICE_OPENCL_HANDLE_H

#include "device/back_end.h"
#include "device/gpu/drivers.h"
#include "device/opencl/loader.h"

#include <string.h>

struct opencl_handle {
    int index;
    cl_device_id device;
    cl_context context;
    struct budget *budget;                       /* is told when memory is refused */
    size_t processors, group_limit, local_limit; /* work-items in a group, and its bytes */
    size_t memory_limit, buffer_limit;           /* for this job in all, and in one allocation */
    bool has_float64, is_cpu;
    char name[DEVICE_NAME_SIZE];
};

/* Device `index` of those that `farout devices` lists. The handle needs no closing. */
farout_status farout_opencl_start(struct opencl_handle *handle, int index, const struct job *job,
                                  farout_error *error);

/* FAROUT_OK, or an error that says what the device was `doing`. */
farout_status farout_opencl_status(const struct opencl_handle *handle, cl_int result,
                                   const char *doing, farout_error *error);

/* program.c: builds embedded `source`, or finds it built, in this process or in the user's cache.
 * The source may be made of headers: its #include lines are left out, and prelude.cl and
 * base/numbers.h come first. It may use `double` only with -DFAROUT_FLOAT64_KERNELS among the
 * `flags`. Do not release the program. */
farout_status farout_opencl_program(const struct opencl_handle *handle, const char *source,
                                    const char *flags, cl_program *program, farout_error *error);

/* A text property, or "". */
void farout_opencl_text(cl_device_id device, cl_device_info property, char *text, size_t size);
bool farout_opencl_has(cl_device_id device, const char *extension);

#endif
