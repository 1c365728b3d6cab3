/* Precautions that apply to the driver of any GPU: memory, forks and signal handlers. */
#ifndef FAROUT_DEVICE_GPU_DRIVERS_H
#define FAROUT_DEVICE_GPU_DRIVERS_H

#include "base/numbers.h"

#include <signal.h>
#include <stdbool.h>

#define DRIVER_RESERVE (512 * MIB) /* for code and stacks that the driver allocates later */

#define TOO_LITTLE_DEVICE_MEMORY                                                                   \
    "%zu KiB of memory on %s:%d is too little for this job, which needs at least %zu KiB; free "   \
    "some, raise --device-memory or use --device cpu"

#define FORKED_MESSAGE                                                                             \
    "a GPU does not work in a process that was forked after its driver had started; use --device " \
    "cpu, or start the process afresh (in Python, with multiprocessing's spawn method)"

/* A forked child has a driver's state but not its threads, and any call may then hang. */
void farout_drivers_started(void);
bool farout_drivers_inherited(void);

/* The device files of NVIDIA's own driver; and also of every driver in Linux, and of WSL's. */
#define NVIDIA_FILES "/dev/nvidiactl"
#define GPU_FILES "/dev/{nvidiactl,dri/renderD*,dxg}"

/* Whether the machine has one of those. Finding that out loads no driver. */
bool farout_drivers_have_file(const char *pattern);

/* The host program's signal handlers, and the calling thread's stack for them. PoCL, and the LLVM
 * inside several drivers, put their own in place as they start. */
struct signal_handlers {
    struct sigaction actions[NSIG];
    stack_t stack;
};

void farout_handlers_save(struct signal_handlers *saved);
void farout_handlers_restore(const struct signal_handlers *saved);

#endif
