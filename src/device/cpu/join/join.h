/* Tightens many queries at once, as a join of cells with cells.
 *
 * The queries are grouped into cells as the block's rows are. One thread takes a few of those cells
 * through the block's, nearest first, so no two threads share a query. When two cells meet, only
 * the queries and rows that face each other are compared.
 *
 * A pair is filtered once from each side. Each query can therefore stop by itself, and the same
 * code serves another table's rows, a threshold, and blocks out of core. */
#ifndef FAROUT_DEVICE_CPU_JOIN_JOIN_H
#define FAROUT_DEVICE_CPU_JOIN_JOIN_H

#include "base/arena.h"
#include "device/cpu/cpu.h"

/* ---- plan.c, in the order of their use ---- */

/* Tells the device's callers to bring large batches, if enough queries are expected. */
void farout_cpu_expect_joins(struct cpu *cpu);
/* Sets `join_capacity` and `task_cells` for a block of this size. */
void farout_cpu_plan_joins(struct cpu *cpu, size_t rows);
/* Takes one thread's working space, once the size of the block's cells is chosen. */
struct join_scratch *farout_cpu_lay_out_join(const struct cpu *cpu, struct arena *arena,
                                             size_t cells);
bool farout_cpu_worth_joining(const struct cpu *cpu, size_t queries);

/* ---- join.c ---- */

/* Enters all of the block's rows in the heaps of at most `join_capacity` queries. */
farout_status farout_cpu_join(struct cpu *cpu, const struct queries *batch, const struct goal *goal,
                              farout_error *error);

#endif
