/* Takes the queries that want a district through those of its cells that are in their range. */
#include "device/cpu/cpu.h"

/* The queries that want a district, and their routes over the window of cells that covers it. */
struct guests {
    size_t count, first_cell;
    uint32_t queries[MAX_GUESTS];
    float reach[MAX_GUESTS]; /* on the map */
};

static void route_guests(const struct visit *visit, const struct guests *guests, size_t end_cell)
{
    const struct cpu *cpu = visit->cpu;
    size_t cells = end_cell - guests->first_cell;
    for (size_t first = 0; first < guests->count; first += POINT_GROUP) {
        const float *points[POINT_GROUP];
        float slacks[POINT_GROUP];
        uint16_t *routes[POINT_GROUP];
        for (size_t p = 0; p < POINT_GROUP; p++) {
            size_t query = guests->queries[min_size(first + p, guests->count - 1)];
            points[p] = cpu->points + query * cpu->width;
            slacks[p] = cpu->slacks[query];
            routes[p] = visit->scratch->routes + (first + p) * DISTRICT_WINDOW;
        }
        farout_cpu_route(cpu, &cpu->cell_map, points, slacks, guests->first_cell,
                         round_up(cells, cpu->kernels->panel_rows), routes);
    }
}

static uint16_t *code_of(const struct visit *visit, const struct guests *guests, size_t guest,
                         size_t cell)
{
    return &visit->scratch->routes[guest * DISTRICT_WINDOW + cell - guests->first_cell];
}

/* Takes through the cell the guests that it is `nearest` to. */
static void visit_nearest(struct visit *visit, const struct guests *guests, size_t cell,
                          const uint32_t *nearest)
{
    uint32_t chosen[MAX_GUESTS];
    size_t count = 0;
    for (size_t i = 0; i < guests->count; i++)
        if (nearest[i] == cell) {
            *code_of(visit, guests, i, cell) = NO_ROUTE;
            chosen[count++] = guests->queries[i];
        }
    visit->cell = &visit->cpu->cells[cell];
    farout_cpu_meet(visit, chosen, count);
}

static void visit_in_range(struct visit *visit, const struct guests *guests, size_t cell)
{
    uint32_t chosen[MAX_GUESTS];
    size_t count = 0;
    float radius = visit->cpu->cell_map.radii[cell];
    for (size_t i = 0; i < guests->count; i++) {
        chosen[count] = guests->queries[i];
        count += *code_of(visit, guests, i, cell) <= route_code(radius + guests->reach[i]);
    }
    visit->cell = &visit->cpu->cells[cell];
    farout_cpu_meet(visit, chosen, count);
}

/* A guest with no bound yet gets a good one by starting with its nearest cell. */
static void start_nearest(struct visit *visit, struct guests *guests, size_t first, size_t end)
{
    uint32_t nearest[MAX_GUESTS];
    bool wanted[MAX_DISTRICT_CELLS] = {false};
    for (size_t i = 0; i < guests->count; i++) {
        nearest[i] = UINT32_MAX;
        if (cpu_bound(visit->cpu, guests->queries[i]) < INFINITY)
            continue;
        size_t best = first;
        for (size_t cell = first; cell < end; cell++)
            best =
                *code_of(visit, guests, i, cell) < *code_of(visit, guests, i, best) ? cell : best;
        nearest[i] = (uint32_t)best;
        wanted[best - first] = true;
    }
    for (size_t cell = first; cell < end; cell++)
        if (wanted[cell - first])
            visit_nearest(visit, guests, cell, nearest);
    for (size_t i = 0; i < guests->count; i++)
        guests->reach[i] = cpu_map_reach(visit->cpu, cpu_bound(visit->cpu, guests->queries[i]));
}

static void receive(struct visit *visit, size_t district, struct guests *guests)
{
    const struct cpu *cpu = visit->cpu;
    size_t first = cpu->districts[district], end = cpu->districts[district + 1];
    if (end - first == 1) {
        visit->cell = &cpu->cells[first];
        farout_cpu_meet(visit, guests->queries, guests->count);
    } else {
        guests->first_cell = first - first % cpu->kernels->panel_rows;
        route_guests(visit, guests, end);
        start_nearest(visit, guests, first, end);
        for (size_t cell = first; cell < end; cell++)
            visit_in_range(visit, guests, cell);
    }
    guests->count = 0;
}

void farout_cpu_visit(const struct cpu *cpu, struct spill_buffer *scratch, size_t district,
                      const struct queries *batch, const struct goal *goal)
{
    struct visit visit = {cpu, scratch, NULL, batch, goal, goal_radius(goal)};
    struct guests guests;
    guests.count = 0;
    uint16_t *word = cpu->wanted + district;
    for (size_t first = 0; first < batch->count;
         first += ROUTE_GROUP, word += cpu->district_map.padded) {
        if (*word == 0)
            continue;
        for (unsigned bits = *word; bits; bits &= bits - 1) {
            guests.queries[guests.count++] = (uint32_t)first + (uint32_t)__builtin_ctz(bits);
            if (guests.count == cpu->guest_capacity)
                receive(&visit, district, &guests);
        }
        *word = 0;
    }
    if (guests.count > 0)
        receive(&visit, district, &guests);
}
