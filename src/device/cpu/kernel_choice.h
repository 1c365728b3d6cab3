/* Chooses the CPU's kernels at run time: the best that this processor runs, or those that
 * FAROUT_ISA names. */
#ifndef FAROUT_DEVICE_CPU_KERNEL_CHOICE_H
#define FAROUT_DEVICE_CPU_KERNEL_CHOICE_H

#include "base/error.h"

struct kernels;
struct int8_kernels;

farout_status farout_kernels_choose(const struct kernels **kernels, farout_error *error);
/* With AVX-512, these multiply on AMX if the processor has it and FAROUT_ISA is not set. An Arm
 * processor without dot products has none, and gets NULL. */
farout_status farout_int8_kernels_choose(const struct int8_kernels **kernels, farout_error *error);

/* Writes the names of those it runs, best first, separated by commas. */
void farout_kernels_names(char *text, size_t size);

#endif
