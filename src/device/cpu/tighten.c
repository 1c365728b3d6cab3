/* Tightens queries a batch at a time, in the rounds that device/route.h describes. */
#include "device/cpu/cpu.h"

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
    return cpu->routes + query * cpu->map_cells;
}

static void plan_routes(const struct round *round, struct scratch *scratch, size_t first,
                        size_t end)
{
    const struct cpu *cpu = round->cpu;
    for (; first < end; first += POINT_GROUP) {
        const double *rows[POINT_GROUP];
        uint16_t *routes[POINT_GROUP];
        for (size_t p = 0; p < POINT_GROUP; p++) {
            rows[p] = query_values(&round->batch, min_size(first + p, end - 1));
            routes[p] = route_of(cpu, first + p);
        }
        farout_cpu_route(cpu, scratch, rows, 0, cpu->map_cells, routes);
    }
}

static uint16_t find_limit(const struct cpu *cpu, const uint16_t *route, uint16_t nearest,
                           size_t wanted)
{
    size_t cells = cpu->cell_count,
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
    double bound = query_heap(&round->batch, query)[0];
    uint16_t *route = route_of(cpu, query);
    uint16_t nearest = cpu->kernels->prune(route, cpu->map_radii, cpu->cell_count,
                                           map_distance(bound, cpu->map_scale, cpu->base.columns));
    if (nearest == NO_ROUTE)
        return false;
    cpu->kernels->take_within(route, cpu->cell_count, find_limit(cpu, route, nearest, round->cells),
                              (uint16_t)(1U << query % ROUTE_GROUP),
                              cpu->wanted + query / ROUTE_GROUP * cpu->map_cells);
    atomic_store_explicit(&cpu->bounds[query], bound, memory_order_relaxed);
    return true;
}

static farout_status pick_for_group(void *context, size_t group, size_t worker, farout_error *error)
{
    (void)error;
    struct round *round = context;
    const struct cpu *cpu = round->cpu;
    size_t first = group * ROUTE_GROUP, end = min_size(first + ROUTE_GROUP, round->batch.count);
    if (round->first)
        plan_routes(round, &cpu->scratch[worker], first, end);
    bool picked = false;
    for (size_t query = first; query < end; query++) {
        cpu->active[query] = (round->first || cpu->active[query]) && pick_cells(round, query);
        picked |= cpu->active[query];
    }
    if (picked)
        round->picked = true;
    return FAROUT_OK;
}

static farout_status visit_cells(void *context, size_t task, size_t worker, farout_error *error)
{
    (void)error;
    const struct round *round = context;
    const struct cpu *cpu = round->cpu;
    double radius = goal_radius(round->goal);
    for (size_t c = cpu_task_start(cpu, task); c < cpu_task_start(cpu, task + 1); c++)
        farout_cpu_visit(cpu, &cpu->scratch[worker], c, &round->batch, radius);
    return FAROUT_OK;
}

static farout_status tighten_batch(struct cpu *cpu, struct queries batch, const struct goal *goal,
                                   size_t reach, farout_error *error)
{
    struct workers *workers = cpu->base.job->workers;
    struct round round = {.cpu = cpu, .batch = batch, .goal = goal, .first = true};
    size_t allowed = reach == ALL_ROWS ? SIZE_MAX : divide_up(reach, CELL_ROWS);
    for (size_t seen = 0;; seen += round.cells) {
        round.cells = round_cells(seen, allowed);
        round.picked = false;
        FAROUT_TRY(farout_workers_run(workers, divide_up(batch.count, ROUTE_GROUP), pick_for_group,
                                      &round, error));
        if (!round.picked)
            break;
        FAROUT_TRY(farout_workers_run(workers, cpu_cell_tasks(cpu), visit_cells, &round, error));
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
    if (cpu->cell_count == 0)
        return FAROUT_OK;
    size_t fitting = cpu->route_capacity / cpu->map_cells / ROUTE_GROUP * ROUTE_GROUP;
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
