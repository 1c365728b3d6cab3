/* Finds the first principal components of a block. */
#ifndef FAROUT_DEVICE_CPU_INT8_COMPONENTS_H
#define FAROUT_DEVICE_CPU_INT8_COMPONENTS_H

#include "device/cpu/int8/state.h"

/* Fills the components' `axes` with all `count` of them, the strongest first. */
farout_status farout_int8_find_components(struct int8_cpu *cpu, farout_error *error);

/* Replaces the axes by `count` that span the first `count` components, and on which projecting
 * lengthens no vector. Each mixes them all, so that no one sets the step of a row's codes.
 * `*usable` is false if rounding left them too far from orthonormal. */
farout_status farout_int8_mix_components(struct int8_cpu *cpu, size_t count, bool *usable,
                                         farout_error *error);

#endif
