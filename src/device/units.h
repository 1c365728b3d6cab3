/* The operations of the search for dense units, whose kernels are in device/units/.
 *
 * A device holds blocks that every kernel may read, and lanes. A lane is an array of words, which
 * starts with a kernel's plan, and a queue. Different lanes may be used from different threads. */
#ifndef FAROUT_DEVICE_UNITS_H
#define FAROUT_DEVICE_UNITS_H

#include "device/device.h"

#include <stdatomic.h>

enum unit_kernel { KERNEL_WALK, KERNEL_HASH, UNIT_KERNELS };
enum unit_block { BLOCK_RANKS, BLOCK_CHUNKS, UNIT_BLOCKS };

enum { MOST_GPU_LANES = 16 };

struct unit_lane {
    size_t index;   /* below the device's `most_lanes` */
    uint32_t *host; /* the host's copy of the lane's start; the lane itself if `on_host` */
};

struct unit_device;

struct unit_ops {
    /* Gives a block its content, once. `content` must last as long as the device. */
    farout_status (*share)(struct unit_device *device, enum unit_block block, const void *content,
                           size_t bytes, farout_error *error);
    /* Allocates a lane's words, once. They are not cleared. */
    farout_status (*open_lane)(struct unit_device *device, struct unit_lane lane, size_t words,
                               farout_error *error);

    /* The next four run in call order. `send` and `fetch` return when the copy is complete. */
    farout_status (*clear)(struct unit_device *device, struct unit_lane lane, size_t first,
                           size_t count, farout_error *error);
    /* Copies the host's words [first, first + count) to the same place. */
    farout_status (*send)(struct unit_device *device, struct unit_lane lane, size_t first,
                          size_t count, farout_error *error);
    farout_status (*run)(struct unit_device *device, struct unit_lane lane, enum unit_kernel kernel,
                         uint32_t threads, farout_error *error);
    /* Copies the words [first, first + count) to the host's words from `to`. */
    farout_status (*fetch)(struct unit_device *device, struct unit_lane lane, size_t first,
                           size_t count, size_t to, farout_error *error);

    void (*close)(struct unit_device *device);
};

/* The start of each back end's own state. */
struct unit_device {
    const struct unit_ops *ops;
    char name[DEVICE_NAME_SIZE];
    bool on_host; /* each lane is then one thread, in the host's memory */
    size_t most_lanes;
    size_t threads;                  /* how many keep the whole device busy */
    size_t memory_limit, most_bytes; /* of device memory: in all, and in one allocation */
    atomic_size_t used_memory;
};

/* Opens the device that the options name. For "auto" that is the quicker one for a search that
 * would take one core so long, and whose blocks have so many bytes. */
farout_status farout_units_open(struct job *job, double core_seconds, size_t bytes,
                                struct unit_device **device, farout_error *error);
/* Opens the host, whatever the options say. */
farout_status farout_host_units_open(struct job *job, struct unit_device **device,
                                     farout_error *error);

#endif
