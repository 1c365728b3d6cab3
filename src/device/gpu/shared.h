/* What the host and the kernels of any GPU both know. */
#ifndef FAROUT_DEVICE_GPU_SHARED_H
#define FAROUT_DEVICE_GPU_SHARED_H

#include <stdint.h>

enum { MAX_FANOUT = 64, SAMPLE_PER_CENTRE = 32, TRAINING_ROUNDS = 3 };

/* Consecutive places that one level of k-means splits. */
struct part {
    uint32_t first, count;        /* its places */
    uint32_t first_child, fanout; /* its centres */
    uint32_t first_tile; /* of `label_rows`, in a numbering that runs through all the parts */
};

enum purpose {
    COUNT_IN_OWN_CELL, /* the block's rows count their neighbours within the goal's radius */
    COUNT,             /* so do the batch's queries, in the cells that they pick */
    TIGHTEN            /* or they enter them in their heaps */
};

#endif
