/* The entry points of the kernels that find dense units. Both take the same arguments. */
#include "device/units/signatures.h"
#include "device/units/walk.h"

__kernel void walk_kernel(__global const uint *ranks, __global const ulong *chunks,
                          __global uint *lane, uint threads)
{
    if (get_global_id(0) < threads)
        walk(ranks, lane, get_global_id(0));
}

__kernel void hash_kernel(__global const uint *ranks, __global const ulong *chunks,
                          __global uint *lane, uint threads)
{
    if (get_global_id(0) < threads)
        hash_units(ranks, chunks, lane, get_global_id(0));
}
