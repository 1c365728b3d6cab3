/* Takes the queries that picked a cell group through those of its cells that are in their range. */
#include "device/cpu/cpu.h"

/* The queries that picked the group. Their routes over its cells are in the scratch space, and
 * start at `first_cell`, the start of a panel. */
struct pickers {
    size_t count, first_cell;
    uint32_t queries[MAX_PICKERS];
    float reach[MAX_PICKERS]; /* on the map */
};

static void route_pickers(const struct visit *visit, const struct pickers *pickers, size_t end_cell)
{
    const struct cpu *cpu = visit->cpu;
    size_t cells = end_cell - pickers->first_cell;
    for (size_t first = 0; first < pickers->count; first += POINT_GROUP) {
        const float *points[POINT_GROUP];
        float slacks[POINT_GROUP];
        uint16_t *routes[POINT_GROUP];
        for (size_t p = 0; p < POINT_GROUP; p++) {
            size_t query = pickers->queries[min_size(first + p, pickers->count - 1)];
            points[p] = cpu->points + query * cpu->width;
            slacks[p] = cpu->slacks[query];
            routes[p] = visit->scratch->routes + (first + p) * GROUP_WINDOW;
        }
        farout_cpu_route(cpu, &cpu->cell_map, points, slacks, pickers->first_cell,
                         round_up(cells, cpu->kernels->panel_rows), routes);
    }
}

static uint16_t *code_of(const struct visit *visit, const struct pickers *pickers, size_t picker,
                         size_t cell)
{
    return &visit->scratch->routes[picker * GROUP_WINDOW + cell - pickers->first_cell];
}

/* Searches the cell for those queries whose `nearest` cell it is. */
static void visit_nearest(struct visit *visit, const struct pickers *pickers, size_t cell,
                          const uint32_t *nearest)
{
    uint32_t chosen[MAX_PICKERS];
    size_t count = 0;
    for (size_t i = 0; i < pickers->count; i++)
        if (nearest[i] == cell) {
            *code_of(visit, pickers, i, cell) = NO_ROUTE;
            chosen[count++] = pickers->queries[i];
        }
    visit->cell = &visit->cpu->block.cells[cell];
    farout_cpu_visit_cell(visit, chosen, count);
}

static void visit_in_range(struct visit *visit, const struct pickers *pickers, size_t cell)
{
    uint32_t chosen[MAX_PICKERS];
    size_t count = 0;
    float radius = visit->cpu->cell_map.radii[cell];
    for (size_t i = 0; i < pickers->count; i++) {
        chosen[count] = pickers->queries[i];
        count += *code_of(visit, pickers, i, cell) <= route_code(radius + pickers->reach[i]);
    }
    visit->cell = &visit->cpu->block.cells[cell];
    farout_cpu_visit_cell(visit, chosen, count);
}

/* A query with no bound yet gets a good one by starting with its nearest cell. */
static void start_nearest(struct visit *visit, struct pickers *pickers, size_t first, size_t end)
{
    uint32_t nearest[MAX_PICKERS];
    bool wanted[MAX_GROUP_CELLS] = {false};
    for (size_t i = 0; i < pickers->count; i++) {
        nearest[i] = UINT32_MAX;
        if (cpu_bound(visit->cpu, pickers->queries[i]) < INFINITY)
            continue;
        size_t best = first;
        for (size_t cell = first; cell < end; cell++)
            best =
                *code_of(visit, pickers, i, cell) < *code_of(visit, pickers, i, best) ? cell : best;
        nearest[i] = (uint32_t)best;
        wanted[best - first] = true;
    }
    for (size_t cell = first; cell < end; cell++)
        if (wanted[cell - first])
            visit_nearest(visit, pickers, cell, nearest);
    for (size_t i = 0; i < pickers->count; i++)
        pickers->reach[i] = cpu_map_reach(visit->cpu, cpu_bound(visit->cpu, pickers->queries[i]));
}

static void visit_cells(struct visit *visit, size_t cell_group, struct pickers *pickers)
{
    const struct cpu *cpu = visit->cpu;
    size_t first = cpu->block.cell_groups[cell_group], end = cpu->block.cell_groups[cell_group + 1];
    if (end - first == 1) {
        visit->cell = &cpu->block.cells[first];
        farout_cpu_visit_cell(visit, pickers->queries, pickers->count);
    } else {
        pickers->first_cell = first - first % cpu->kernels->panel_rows;
        route_pickers(visit, pickers, end);
        start_nearest(visit, pickers, first, end);
        for (size_t cell = first; cell < end; cell++)
            visit_in_range(visit, pickers, cell);
    }
    pickers->count = 0;
}

void farout_cpu_visit_group(const struct cpu *cpu, struct cpu_scratch *scratch, size_t cell_group,
                            const struct queries *batch, const struct goal *goal)
{
    struct visit visit = {cpu, scratch, NULL, batch, goal, goal_radius(goal)};
    struct pickers pickers;
    pickers.count = 0;
    uint16_t *word = cpu->wanted + cell_group;
    for (size_t first = 0; first < batch->count;
         first += QUERY_GROUP, word += cpu->group_map.padded) {
        if (*word == 0)
            continue;
        for (unsigned bits = *word; bits; bits &= bits - 1) {
            pickers.queries[pickers.count++] = (uint32_t)first + (uint32_t)__builtin_ctz(bits);
            if (pickers.count == cpu->picker_capacity)
                visit_cells(&visit, cell_group, &pickers);
        }
        *word = 0;
    }
    if (pickers.count > 0)
        visit_cells(&visit, cell_group, &pickers);
}
