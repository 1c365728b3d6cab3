/* A shorter filter for a join or a sweep: the rows' first principal components.
 *
 * Projecting on orthonormal axes brings no two points farther apart, so the test for pairs that may
 * be near holds for the projections too. Few pairs pass it, and those get the full dot product. The
 * axes come from a sample, and only speed depends on how good they are. */
#ifndef FAROUT_DEVICE_CPU_INT8_PREFIX_H
#define FAROUT_DEVICE_CPU_INT8_PREFIX_H

#include "base/arena.h"
#include "device/cpu/int8/probes.h"

/* Takes the working space, if a block of this many rows could repay the search for its axes. */
void farout_int8_lay_out_prefix(struct int8_cpu *cpu, struct arena *arena, size_t rows);

/* Given a bound for every row, or a bounded goal, replaces the panels by those of a prefix if that
 * is quicker. The first block decides for all. */
farout_status farout_int8_shorten(const struct int8_search *search, farout_error *error);

/* Writes the prefixes of the batch's probes [first, end), which have been started. */
void farout_int8_shorten_probes(const struct int8_search *search, size_t first, size_t end,
                                struct int8_scratch *scratch);

#endif
