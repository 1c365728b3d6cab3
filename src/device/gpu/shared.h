/* The constants and types that the host shares with the kernels of any GPU. */
#ifndef FAROUT_DEVICE_GPU_SHARED_H
#define FAROUT_DEVICE_GPU_SHARED_H

#include <stdint.h>

enum { MAX_FANOUT = 64, SAMPLE_PER_CENTRE = 32, TRAINING_ROUNDS = 3 };

/* Consecutive places that one level of k-means splits. */
struct part {
    uint32_t first, count;        /* its places */
    uint32_t first_child, fanout; /* its centres */
    uint32_t first_tile; /* in tiles of `label_rows` rows, numbered through all the parts */
};

enum purpose {
    COUNT_IN_OWN_CELL, /* the block's rows count their neighbours within the goal's radius */
    COUNT,             /* the batch's queries count theirs, in the cells that they pick */
    TIGHTEN            /* the batch's queries enter the picked cells' rows in their heaps */
};

#endif
