/* Computes the bounding balls of cells and cell groups on the map, and queries' routes over
 * them. */
#include "device/cpu/cpu.h"

float farout_cpu_map_point(const struct cpu *cpu, const double *row, float *point)
{
    return MAP_SLACK * sqrtf(cpu->kernels->point(row, FAROUT_FLOAT64, cpu->map_origin,
                                                 cpu->map_scale, cpu->base.columns, point));
}

void farout_cpu_route(const struct cpu *cpu, const struct map *map, const float *const *points,
                      const float *slacks, size_t first, size_t count, uint16_t *const *routes)
{
    size_t columns = cpu->base.columns;
    cpu->kernels->route(points, columns, map->centres + first * columns,
                        count / cpu->kernels->panel_rows, (float)(1 - map_error(columns)), slacks,
                        routes);
}

void farout_cpu_route_one(const struct cpu *cpu, const struct map *map, const double *row,
                          float *point, size_t first, size_t count, uint16_t *route)
{
    float slack = farout_cpu_map_point(cpu, row, point);
    farout_cpu_route(cpu, map, (const float *[POINT_GROUP]){point, point, point, point},
                     (float[POINT_GROUP]){slack, slack, slack, slack}, first, count,
                     (uint16_t *[POINT_GROUP]){route, route, route, route});
}

static float *coordinate(const struct cpu *cpu, const struct map *map, size_t index, size_t column)
{
    return map->centres + cpu_panel_offset(cpu, index, cpu->base.columns) +
           column * cpu->kernels->panel_rows;
}

static void map_cell(const struct cpu *cpu, struct cpu_scratch *scratch, size_t index)
{
    const struct cell *cell = &cpu->block.cells[index];
    farout_cpu_map_point(cpu, cell_centre(&cpu->block, index), scratch->points);
    for (size_t j = 0; j < cpu->base.columns; j++)
        *coordinate(cpu, &cpu->cell_map, index, j) = scratch->points[j];
    double radius = cell->uniform ? 0 : INFINITY;
    if (cell->scale > 0)
        radius = cpu_cell_radius(cpu, cell) / cell->scale;
    cpu->cell_map.radii[index] = map_distance(radius, cpu->map_scale, cpu->base.columns);
}

/* A group's ball contains its cells' rounded balls, so it rules out no more than they do. */
static void map_group(const void *context, size_t index, struct cpu_scratch *scratch)
{
    const struct cpu *cpu = context;
    size_t first = cpu->block.cell_groups[index], end = cpu->block.cell_groups[index + 1];
    for (size_t c = first; c < end; c++)
        map_cell(cpu, scratch, c);
    double squares[MAX_GROUP_CELLS] = {0};
    for (size_t j = 0; j < cpu->base.columns; j++) {
        double sum = 0;
        for (size_t c = first; c < end; c++)
            sum += *coordinate(cpu, &cpu->cell_map, c, j);
        float mean = *coordinate(cpu, &cpu->group_map, index, j) =
            (float)(sum / (double)(end - first));
        for (size_t c = first; c < end; c++) {
            double offset = (double)*coordinate(cpu, &cpu->cell_map, c, j) - mean;
            squares[c - first] += offset * offset;
        }
    }
    double radius = 0;
    for (size_t c = first; c < end; c++)
        radius = max_real(radius, sqrt(squares[c - first]) + cpu->cell_map.radii[c]);
    cpu->group_map.radii[index] = map_distance(radius, 1, cpu->base.columns);
}

farout_status farout_cpu_make_maps(struct cpu *cpu, farout_error *error)
{
    cpu->cell_map.count = cpu->block.cell_count;
    cpu->group_map.count = cpu->block.group_count;
    cpu->cell_map.padded = round_up(cpu->cell_map.count, cpu->kernels->panel_rows);
    cpu->group_map.padded = round_up(cpu->group_map.count, cpu->kernels->panel_rows);
    const double *centres[MAP_SAMPLE];
    size_t count = min_size(cpu->block.cell_count, MAP_SAMPLE);
    for (size_t i = 0; i < count; i++)
        centres[i] = cell_centre(&cpu->block, part_start(cpu->block.cell_count, count, i));
    cpu->map_scale = farout_map_frame(centres, count, cpu->base.columns, cpu->map_origin);
    return farout_cpu_for_each(cpu, cpu->group_map.count, map_group, cpu, error);
}
