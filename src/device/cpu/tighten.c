/* Tightens queries a batch at a time, in the rounds that device/route.h describes. */
#include "device/cpu/cpu.h"

enum { MAP_STRETCH = 4 * MAX_PANEL_ROWS };

struct round {
    struct cpu *cpu;
    struct queries batch;
    const struct goal *goal;
    bool first;
    size_t cells;       /* about how many each query picks; 0 to only bring scores up to date */
    atomic_bool picked; /* by any query */
};

static uint16_t *route_of(const struct cpu *cpu, size_t query)
{
    return cpu->routes + query * cpu->district_map.padded;
}

/* A stretch of the map at a time, so that it stays in cache for the whole group. */
static void plan_routes(const struct round *round, size_t first, size_t end)
{
    const struct cpu *cpu = round->cpu;
    const struct map *map = &cpu->district_map;
    for (size_t query = first; query < end; query++)
        cpu->slacks[query] = farout_cpu_map_point(cpu, query_values(&round->batch, query),
                                                  cpu->points + query * cpu->width);
    for (size_t start = 0; start < map->padded; start += MAP_STRETCH)
        for (size_t query = first; query < end; query += POINT_GROUP) {
            const float *points[POINT_GROUP];
            uint16_t *routes[POINT_GROUP];
            for (size_t p = 0; p < POINT_GROUP; p++) {
                points[p] = cpu->points + (query + p) * cpu->width;
                routes[p] = route_of(cpu, query + p) + start;
            }
            farout_cpu_route(cpu, map, points, cpu->slacks + query, start,
                             min_size(map->padded - start, MAP_STRETCH), routes);
        }
}

static uint16_t find_limit(const struct cpu *cpu, const uint16_t *route, uint16_t nearest,
                           size_t wanted)
{
    size_t cells = cpu->district_map.count,
           remaining = cpu->kernels->count_within(route, cells, NO_ROUTE - 1);
    struct limit_search search = limit_search_start(nearest, remaining, wanted);
    while (search.low < search.high)
        limit_tried(&search,
                    cpu->kernels->count_within(route, cells, (uint16_t)limit_to_try(&search)));
    return (uint16_t)search.high;
}

/* Returns whether the query picked any cell. */
static bool pick_cells(const struct round *round, size_t query)
{
    const struct cpu *cpu = round->cpu;
    if (!query_rescore(&round->batch, query, round->goal) || round->cells == 0)
        return false;
    double bound = query_bound(&round->batch, query_heap(&round->batch, query)[0], 0);
    uint16_t *route = route_of(cpu, query);
    uint16_t nearest = cpu->kernels->prune(route, cpu->district_map.radii, cpu->district_map.count,
                                           cpu_map_reach(cpu, bound));
    if (nearest == NO_ROUTE)
        return false;
    cpu->kernels->take_within(route, cpu->district_map.count,
                              find_limit(cpu, route, nearest, round->cells),
                              (uint16_t)(1U << query % ROUTE_GROUP),
                              cpu->wanted + query / ROUTE_GROUP * cpu->district_map.padded);
    atomic_store_explicit(&cpu->bounds[query], bound, memory_order_relaxed);
    return true;
}

static farout_status pick_for_group(void *context, size_t group, size_t worker, farout_error *error)
{
    (void)worker, (void)error;
    struct round *round = context;
    const struct cpu *cpu = round->cpu;
    size_t first = group * ROUTE_GROUP, end = min_size(first + ROUTE_GROUP, round->batch.count);
    if (round->first)
        plan_routes(round, first, end);
    bool picked = false;
    for (size_t query = first; query < end; query++) {
        cpu->active[query] = (round->first || cpu->active[query]) && pick_cells(round, query);
        picked |= cpu->active[query];
    }
    if (picked)
        round->picked = true;
    return FAROUT_OK;
}

static void visit_district(const void *context, size_t district, struct scratch *scratch)
{
    const struct round *round = context;
    farout_cpu_visit(round->cpu, scratch, district, &round->batch, round->goal);
}

static farout_status tighten_batch(struct cpu *cpu, struct queries batch, const struct goal *goal,
                                   size_t reach, farout_error *error)
{
    struct workers *workers = cpu->base.job->workers;
    struct round round = {.cpu = cpu, .batch = batch, .goal = goal, .first = true};
    size_t allowed =
        reach == ALL_ROWS
            ? SIZE_MAX
            : divide_up(reach, divide_up(cpu->base.block_rows, cpu->district_map.count));
    for (size_t seen = 0;; seen += round.cells) {
        round.cells = round_cells(seen, allowed);
        round.picked = false;
        FAROUT_TRY(farout_workers_run(workers, divide_up(batch.count, ROUTE_GROUP), pick_for_group,
                                      &round, error));
        if (!round.picked)
            break;
        FAROUT_TRY(
            farout_cpu_for_each(cpu, cpu->district_map.count, visit_district, &round, error));
        round.first = false;
    }
    for (size_t i = 0; reach != ALL_ROWS && i < batch.count; i++)
        query_restart(&batch, i, query_heap(&batch, i)[0]);
    return FAROUT_OK;
}

farout_status farout_cpu_tighten(struct device *device, const struct queries *queries,
                                 const struct goal *goal, size_t reach, farout_error *error)
{
    struct cpu *cpu = (struct cpu *)device;
    if (cpu->district_map.count == 0)
        return FAROUT_OK;
    size_t fitting = cpu->route_capacity / cpu->district_map.padded / ROUTE_GROUP * ROUTE_GROUP;
    size_t batches = divide_up(queries->count, min_size(fitting, cpu->batch_capacity));
    for (size_t i = 0; i < batches; i++) {
        size_t first = part_start(queries->count, batches, i);
        size_t end = part_start(queries->count, batches, i + 1);
        FAROUT_TRY(
            tighten_batch(cpu, queries_slice(queries, first, end - first), goal, reach, error));
    }
    cpu_collect_pairs(cpu);
    return FAROUT_OK;
}
