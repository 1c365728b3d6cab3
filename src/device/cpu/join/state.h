/* One thread's state during a join. */
#ifndef FAROUT_DEVICE_CPU_JOIN_STATE_H
#define FAROUT_DEVICE_CPU_JOIN_STATE_H

#include "device/cpu/cpu.h"
#include "metric/axis.h"

#define NO_CELL UINT32_MAX

enum { MOST_TASK_CELLS = 8 };

/* A cell of queries. Its arrays cover the cell's whole panels, and an index into them is a
 * "member". Lengths are in the cell's units. */
struct query_cell {
    struct visit visit;
    const struct cell *cell;
    const double *centre;
    size_t begin, end, padded; /* the members that belong to the cell; and all of them */
    struct panels panels;
    const uint32_t *queries; /* indices in the batch */
    const float *lengths;    /* no less than the distances from the centre, and never falling */

    int32_t *steps;  /* each member's together, as a probe has them */
    float *ranges;   /* see axis_range; -INFINITY for a member that needs no more rows */
    uint32_t *homes; /* the cell that a member met first, by itself; or NO_CELL */
    float *extents;  /* by panel: no member up to here looks farther from the centre */
    uint16_t *route; /* of the centre */
};

/* Each array has room for the panels of one cell. meet.c says what they hold. */
struct join_scratch {
    struct query_cell query_cells[MOST_TASK_CELLS];
    float *leads, *products, *heights;
    uint16_t *listed, *members;
    uint8_t *levels;
    uint32_t *singles, *places, *offsets;
    struct panels sorted;
};

/* Brings a member's range up to date with its bound. A cell without a scale has no ranges. */
static inline void update_range(struct query_cell *own, size_t member)
{
    const struct cpu *cpu = own->visit.cpu;
    double bound = cpu_bound(cpu, own->queries[member]);
    if (bound < 0 || own->cell->scale == 0)
        own->ranges[member] = -INFINITY;
    else if (bound == INFINITY) /* whose chord is finite for an angle */
        own->ranges[member] = INFINITY;
    else
        own->ranges[member] = axis_range(axis_error(&cpu->model.filter),
                                         outer_chord(&cpu->model.chords, bound) * own->cell->scale,
                                         own->lengths[member]);
}

/* meet.c: enters the rows of one of the block's cells in the members' heaps. */
void farout_cpu_meet(struct query_cell *own, uint32_t cell);

#endif
