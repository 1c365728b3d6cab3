/* The constants and types that the host shares with the kernels of any GPU. */
#ifndef FAROUT_DEVICE_GPU_SHARED_H
#define FAROUT_DEVICE_GPU_SHARED_H

#include "base/numbers.h"

enum { MAX_FANOUT = 64, SAMPLE_PER_CENTRE = 32, TRAINING_ROUNDS = 3 };

/* A row is remote if it is farther than this from the origin of the map, whose unit is a typical
 * distance. In a cell with ordinary rows it would spoil the centre, the radius and the scale. */
#define REMOTE_LENGTH 64.0F

/* Consecutive places that one level of k-means splits. */
struct part {
    uint32_t first, count;        /* its places */
    uint32_t first_child, fanout; /* its children */
    uint32_t centres;    /* the children that have one; a child after those takes the remote rows */
    uint32_t first_tile; /* in tiles of `label_rows` rows, numbered through all the parts */
};

/* The child of a row, given its nearest centre and its squared length on the map. */
FAROUT_INLINE uint32_t child_of(struct part part, uint32_t nearest, float square)
{
    return part.centres < part.fanout && square > REMOTE_LENGTH * REMOTE_LENGTH ? part.centres
                                                                                : nearest;
}

enum purpose {
    COUNT_IN_OWN_CELL, /* the block's rows count their neighbours within the goal's radius */
    COUNT,             /* the batch's queries count theirs, in the cells that they pick */
    TIGHTEN            /* the batch's queries enter the picked cells' rows in their heaps */
};

#endif
