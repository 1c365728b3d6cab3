/* What holds for the driver of any GPU. */
#ifndef FAROUT_DEVICE_DRIVERS_H
#define FAROUT_DEVICE_DRIVERS_H

#include "base/numbers.h"

#include <stdbool.h>

#define DRIVER_RESERVE (512 * MIB) /* for code and stacks that the driver allocates later */

#define TOO_LITTLE_DEVICE_MEMORY                                                                   \
    "%zu KiB of memory on %s:%d is too little for this job, which needs at least %zu KiB; free "   \
    "some, raise --device-memory or use --device cpu"

#define FORKED                                                                                     \
    "a GPU does not work in a process that was forked after its driver had started; use --device " \
    "cpu, or start the process afresh (in Python, with multiprocessing's spawn method)"

/* A forked child has a driver's state but not its threads, and any call may then hang. */
void farout_drivers_started(void);
bool farout_drivers_inherited(void);

#endif
