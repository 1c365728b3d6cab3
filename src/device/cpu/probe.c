/* Puts a query to the tile: the steps that screening and tightening share. */
#include "device/cpu/cpu.h"

#include <string.h>

bool farout_cpu_approach(const struct cpu *cpu, const struct cell *cell, const float *point,
                         float square, double distance, struct visitor *visitor)
{
    /* By the triangle inequality, rows nearer to the centre than this are out of range. That
     * holds for a clamped point too. */
    double inner = sqrtf(square) * (1 - cpu->gauges.filter.relative) -
                   outer_chord(&cpu->gauges.chords, distance) * cell->scale *
                       (1 + cpu->gauges.filter.relative) -
                   0x1p-40;
    if (cpu->base.unindexed)
        inner = 0;
    size_t place = cell->first + cell->count - 1, step = cpu->kernels->panel_rows;
    if (cpu->reach[place] < inner)
        return false;
    place &= ~(step - 1);
    while (place > cell->first && cpu->reach[place - 1] >= inner)
        place -= step;
    visitor->start = (uint32_t)place;
    visitor->square = square < POINT_LIMIT * POINT_LIMIT ? square : INFINITY;
    visitor->ceiling = INFINITY;
    if (cpu->quadratic)
        visitor->probe.unit =
            cpu->kernels->quantize(point, cpu->width, square, visitor->probe.steps);
    else
        memcpy(visitor->probe.point, point, cpu->width * sizeof *point);
    return true;
}

uint32_t farout_cpu_cell_lanes(const struct cpu *cpu, const struct cell *cell, size_t panel)
{
    size_t rows = cpu->kernels->panel_rows, start = panel * rows;
    size_t first = max_size(cell->first, start) - start;
    size_t end = min_size(cell->first + cell->count - start, rows);
    return (uint32_t)((UINT64_C(1) << end) - (UINT64_C(1) << first));
}

static double cell_radius(const struct cpu *cpu, const struct cell *cell)
{
    return cpu->reach[cell->first + cell->count - 1];
}

static float weight_for(const struct cpu *cpu, enum end end)
{
    return (float)(1 + (int)end * cpu->gauges.filter.product);
}

void farout_cpu_gauge(const struct cpu *cpu, const struct cell *cell, struct visitor *visitor,
                      enum end end, double distance)
{
    struct meeting meeting = {visitor->square, cell_radius(cpu, cell), cell->scale};
    struct gauge gauge = end == LOWER_END ? lower_gauge(&cpu->gauges, meeting, distance)
                                          : upper_gauge(&cpu->gauges, meeting, distance);
    if (end == LOWER_END && visitor->ceiling < INFINITY)
        gauge.cut = max_real(gauge.cut, filter_lower_cut(&cpu->gauges.filter, meeting.square,
                                                         meeting.cell_radius, visitor->ceiling));
    visitor->probe.cut = gauge.cut > -FLT_MAX ? (float)gauge.cut : -INFINITY;
    if (!cpu->quadratic)
        visitor->probe.unit = (float)gauge.factor;
}

void farout_cpu_find_ceiling(const struct cpu *cpu, const struct cell *cell,
                             struct visitor *visitor, size_t rank)
{
    /* Only the panels that hold no other cell's rows. In a cell so small that cosine distances
     * underflow, the chord no longer orders them. */
    size_t rows = cpu->kernels->panel_rows;
    size_t first = divide_up(cell->first, rows), end = (cell->first + cell->count) / rows;
    if (!cpu->quadratic || end * rows < first * rows + 2 * rank || cell->scale > 0x1p400)
        return;
    float closeness = cpu->kernels->ranked_closeness(&cpu->panels, first, end, &visitor->probe,
                                                     weight_for(cpu, UPPER_END), rank);
    visitor->ceiling = filter_upper_distance(&cpu->gauges.filter, visitor->square,
                                             cell_radius(cpu, cell), closeness);
}

size_t farout_cpu_scan(const struct cpu *cpu, size_t panel, size_t end_panel,
                       struct probe *const *probes, size_t count, enum end end, uint32_t *hits)
{
    if (cpu->quadratic)
        return cpu->kernels->scan(&cpu->panels, panel, end_panel, probes, count,
                                  weight_for(cpu, end), hits);
    return cpu->kernels->scan_direct(&cpu->panels, panel, end_panel, probes, count,
                                     cpu->gauges.chords.metric, hits);
}
