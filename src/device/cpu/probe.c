/* Prepares a query's probe for a cell and runs the tile, for both screening and tightening. */
#include "device/cpu/cpu.h"

#include <string.h>

/* With a smaller scale, a query within the filter's range may be farther than float64 can hold. */
#define OVERFLOW_SCALE 0x1p-960

bool farout_cpu_prepare_probe(const struct cpu *cpu, const struct cell *cell, const float *point,
                              float square, double distance, struct cell_query *cell_query)
{
    /* By the triangle inequality, rows nearer to the centre than this are out of range. That
     * holds for a clamped point too, unless it was clamped because an offset overflowed. */
    double inner =
        sqrtf(square) * (1 - cpu->model.filter.relative) -
        outer_chord(&cpu->model.chords, distance) * cell->scale * (1 + cpu->model.filter.relative) -
        0x1p-40;
    bool clamped = square >= POINT_LIMIT * POINT_LIMIT;
    if (cpu->base.unindexed || (clamped && cell->scale < OVERFLOW_SCALE))
        inner = 0;
    cell_query->start = (uint32_t)cpu_first_beyond(cpu, cell, inner);
    if (cell_query->start == cell->first + cell->count)
        return false;
    cell_query->square = clamped ? INFINITY : square;
    cell_query->distant = false;
    cell_query->ceiling = INFINITY;
    if (cpu->quadratic)
        cell_query->probe.unit =
            cpu->kernels->quantize(point, cpu->width, square, cell_query->probe.steps);
    else
        memcpy(cell_query->probe.point, point, cpu->width * sizeof *point);
    return true;
}

uint32_t farout_cpu_cell_lanes(const struct cpu *cpu, const struct cell *cell, size_t panel)
{
    size_t rows = cpu->kernels->panel_rows, start = panel * rows;
    size_t first = max_size(cell->first, start) - start;
    size_t end = min_size(cell->first + cell->count - start, rows);
    return (uint32_t)((UINT64_C(1) << end) - (UINT64_C(1) << first));
}

static float weight_for(const struct cpu *cpu, enum end end)
{
    return (float)(1 + (int)end * cpu->model.filter.product);
}

void farout_cpu_set_cutoff(const struct cpu *cpu, const struct cell *cell,
                           struct cell_query *cell_query, enum end end, double distance)
{
    struct query_geometry geometry = {cell_query->square, cpu_cell_radius(cpu, cell), cell->scale};
    const struct filter_model *model = cell_query->distant ? &cpu->distant_model : &cpu->model;
    struct filter_cutoff cutoff = end == LOWER_END ? lower_cutoff(model, geometry, distance)
                                                   : upper_cutoff(model, geometry, distance);
    if (end == LOWER_END && cell_query->ceiling < INFINITY)
        cutoff.cut =
            max_real(cutoff.cut, filter_lower_cut(&cpu->model.filter, geometry.square,
                                                  geometry.cell_radius, cell_query->ceiling));
    cell_query->probe.cut = cutoff.cut > -FLT_MAX ? (float)cutoff.cut : -INFINITY;
    if (!cpu->quadratic)
        cell_query->probe.unit = (float)cutoff.factor;
}

void farout_cpu_find_ceilings(const struct cpu *cpu, const struct cell *cell,
                              struct cell_query *const *cell_queries, size_t count, size_t rank)
{
    /* Only the panels that hold no other cell's rows. In a cell so small that cosine distances
     * underflow, the chord no longer orders them, nor does it where distances overflow. */
    size_t rows = cpu->kernels->panel_rows;
    size_t first = divide_up(cell->first, rows), end = (cell->first + cell->count) / rows;
    if (!cpu->quadratic || end * rows < first * rows + 2 * rank || rank > MAX_RANKED_ROWS ||
        cell->scale > 0x1p400 || cell->scale < OVERFLOW_SCALE)
        return;
    struct probe *probes[TILE_QUERIES];
    for (size_t q = 0; q < TILE_QUERIES; q++)
        probes[q] = &cell_queries[min_size(q, count - 1)]->probe;
    float ranked[TILE_QUERIES];
    cpu->kernels->ranked_closeness(&cpu->block.panels, first, end, probes,
                                   weight_for(cpu, UPPER_END), rank, ranked);
    for (size_t q = 0; q < count; q++)
        cell_queries[q]->ceiling = filter_upper_distance(
            &cpu->model.filter, cell_queries[q]->square, cpu_cell_radius(cpu, cell), ranked[q]);
}

size_t farout_cpu_scan(const struct cpu *cpu, size_t panel, size_t end_panel,
                       struct probe *const *probes, size_t count, enum end end, uint32_t *hits)
{
    if (cpu->quadratic)
        return cpu->kernels->scan(&cpu->block.panels, panel, end_panel, probes, count,
                                  weight_for(cpu, end), hits);
    return cpu->kernels->scan_direct(&cpu->block.panels, panel, end_panel, probes, count,
                                     cpu->model.chords.metric, hits);
}
